# The most work for a server: every talker sends every frame to clean links.
# Raise --listeners until it fails. Give it the URL of a server on another machine.
talkers: 3
listeners: 500
duration: 60s
no-dtx: true
min-delivered: 99.9
max-concealed: 0.1
max-delay: 150ms
