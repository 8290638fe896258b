module example.com/sfu-v4

go 1.26.0

require github.com/klms-voice/klms v0.0.0

require github.com/pion/webrtc/v4 v4.2.32

replace github.com/klms-voice/klms => ../..
