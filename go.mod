module github.com/klms-voice/klms

go 1.26
