module example.com/sfu-v3

go 1.26.0

require github.com/klms-voice/klms v0.0.0

replace github.com/klms-voice/klms => ../..
