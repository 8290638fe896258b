# A big room in which a third of the listeners have bad links. The others must not notice.
talkers: 3
listeners: 100
duration: 30s
groups:
  - {name: lossy, percent: 12, loss: 10}
  - {name: bursty, percent: 11, loss: 5, burst: 3, jitter: 40ms}
  - {name: narrow, percent: 11, link-kbps: 72}
max-clean-concealed: 0.1
