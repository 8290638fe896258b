# One talker heard through rising loss, to compare what protection recovers.
talkers: 1
listeners: 25
duration: 30s
groups:
  - {name: light, percent: 20, loss: 5}
  - {name: heavy, percent: 20, loss: 10}
  - {name: severe, percent: 20, loss: 20}
  - {name: bursts, percent: 20, loss: 10, burst: 3}
