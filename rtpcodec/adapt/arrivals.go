package adapt

import (
	"time"

	"github.com/pion/rtcp"

	"github.com/klms-voice/klms/rtpcodec"
)

// referenceUnit is that of the reference time in transport-wide feedback.
const referenceUnit = 64 * time.Millisecond

// arrivals measures a link from transport-wide feedback, as a KLMS receiver would itself.
type arrivals struct {
	meter    rtpcodec.SenderMeter
	count    uint16 // of the KLMS packets, which other media's may lie between
	reported bool
	sent     [1024]sentPacket // by transport-wide number
}

type sentPacket struct {
	at                     time.Duration
	number, sequence, size uint16
	awaited                bool
}

func (a *arrivals) add(number uint16, now time.Duration, size int) {
	a.count++
	a.sent[int(number)%len(a.sent)] = sentPacket{at: now, number: number, sequence: a.count, size: uint16(size), awaited: true}
}

func (a *arrivals) learn(feedback *rtcp.TransportLayerCC, update func(rtpcodec.Report)) {
	number, deltas := feedback.BaseSequenceNumber, feedback.RecvDeltas
	arrived := time.Duration(feedback.ReferenceTime) * referenceUnit
	take := func(status, packets uint16) {
		if status != rtcp.TypeTCCPacketReceivedSmallDelta && status != rtcp.TypeTCCPacketReceivedLargeDelta {
			number += packets
			return
		}
		for ; packets > 0 && len(deltas) > 0; packets, number, deltas = packets-1, number+1, deltas[1:] {
			arrived += time.Duration(deltas[0].Delta) * time.Microsecond
			if p := &a.sent[int(number)%len(a.sent)]; p.awaited && p.number == number {
				p.awaited, a.reported = false, true
				if report, due := a.meter.Add(p.sequence, int(p.size), p.at, arrived); due {
					update(report)
				}
			}
		}
	}
	for _, chunk := range feedback.PacketChunks {
		switch chunk := chunk.(type) {
		case *rtcp.RunLengthChunk:
			take(chunk.PacketStatusSymbol, chunk.RunLength)
		case *rtcp.StatusVectorChunk:
			for _, status := range chunk.SymbolList {
				take(status, 1)
			}
		}
	}
}
