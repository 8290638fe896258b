# Half of the listeners' links fall from 100 to 40 kbit/s and recover. Read it with --report.
talkers: 1
listeners: 20
duration: 45s
no-dtx: true
groups:
  - name: dropping
    percent: 50
    link-kbps: 100
    changes:
      - {at: 10s, link-kbps: 40}
      - {at: 28s, link-kbps: 100}
max-clean-concealed: 0.1
