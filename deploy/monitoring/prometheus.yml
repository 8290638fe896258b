global:
  scrape_interval: 10s

scrape_configs:
  - job_name: klms
    dns_sd_configs:
      - names: [klms]
        type: A
        port: 9090
