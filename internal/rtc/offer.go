package rtc

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/pionv3"
)

const (
	// hostPriority is ICE's priority for the best host candidate of the RTP component.
	hostPriority = 126<<24 | 65535<<8 | 255
	// tcpPriority ranks every TCP candidate below every UDP one.
	tcpPriority = 90<<24 | 65535<<8 | 255

	maxSections = 8
)

var (
	transportKeys = []string{"ice-ufrag", "ice-pwd", "fingerprint", sdp.AttrKeyConnectionSetup, sdp.AttrKeyRTCPMux}
	formatKeys    = []string{"rtpmap", "fmtp", "rtcp-fb"}
	directionKeys = []string{sdp.AttrKeySendRecv, sdp.AttrKeySendOnly, sdp.AttrKeyRecvOnly, sdp.AttrKeyInactive}
	candidateKeys = []string{sdp.AttrKeyCandidate, sdp.AttrKeyEndOfCandidates}
)

// An Offer is a client's description, with its codec chosen. pion is shown only its first
// audio section, with that codec and no parameters: it would echo them, or else drop the codec.
type Offer struct {
	// Stock is the codec, or nil for KLMS.
	Stock *stock.Codec
	// Sends and Receives are what the client offers to do. Clearing one declines it.
	Sends, Receives bool

	session sdp.SessionDescription
	audio   *sdp.MediaDescription
	format  string // the payload type
}

// ParseOffer chooses KLMS if it is offered, and otherwise the client's first stock codec.
func ParseOffer(text string) (*Offer, error) {
	o := new(Offer)
	if err := o.session.UnmarshalString(text); err != nil {
		return nil, err
	}
	sections := o.session.MediaDescriptions
	i := slices.IndexFunc(sections, func(m *sdp.MediaDescription) bool { return m.MediaName.Media == "audio" })
	if i < 0 || len(sections) > maxSections {
		return nil, fmt.Errorf("it must have an audio section, among at most %d", maxSections)
	}
	o.audio = sections[i]
	direction := sdp.AttrKeySendRecv
	for _, a := range only(slices.Concat(o.session.Attributes, o.audio.Attributes), directionKeys) {
		direction = a.Key
	}
	o.Sends = direction == sdp.AttrKeySendRecv || direction == sdp.AttrKeySendOnly
	o.Receives = direction == sdp.AttrKeySendRecv || direction == sdp.AttrKeyRecvOnly
	if !o.chooseCodec() {
		return nil, fmt.Errorf("it lists none of %s, Opus, G.722, PCMU and PCMA", rtpcodec.MimeType)
	}
	return o, nil
}

func (o *Offer) chooseCodec() bool {
	encodings := map[string]string{}
	for _, c := range stock.Codecs {
		if c != stock.Opus { // the others' payload types are static
			encodings[strconv.Itoa(int(c.PayloadType))] = rtpmap(capability(c))
		}
	}
	for _, a := range only(o.audio.Attributes, []string{"rtpmap"}) {
		format, encoding, _ := strings.Cut(a.Value, " ")
		encodings[format] = encoding
	}
	for _, choices := range [][]*stock.Codec{{nil}, stock.Codecs} {
		for _, o.format = range o.audio.MediaName.Formats {
			name, rest, _ := strings.Cut(encodings[o.format], "/")
			clock, _, _ := strings.Cut(rest, "/")
			for _, o.Stock = range choices {
				if c := capability(o.Stock); strings.EqualFold(c.MimeType, "audio/"+name) && clock == fmt.Sprint(c.ClockRate) {
					return true
				}
			}
		}
	}
	return false
}

// capability describes a stock codec to pion, or KLMS if there is none.
func capability(c *stock.Codec) webrtc.RTPCodecCapability {
	if c == nil {
		return pionv3.Capability()
	}
	return webrtc.RTPCodecCapability{MimeType: c.MimeType(), ClockRate: uint32(c.ClockRate), Channels: c.Channels}
}

func rtpmap(c webrtc.RTPCodecCapability) string {
	return strings.TrimSuffix(fmt.Sprintf("%s/%d/%d", strings.TrimPrefix(c.MimeType, "audio/"), c.ClockRate, c.Channels), "/0")
}

// MimeType names the chosen codec.
func (o *Offer) MimeType() string { return capability(o.Stock).MimeType }

// AudioOnly reports whether the offer has no other section.
func (o *Offer) AudioOnly() bool { return len(o.session.MediaDescriptions) == 1 }

// reduced is the offer that pion sees. It needs no candidates, as the server is ICE-lite.
func (o *Offer) reduced() (string, error) {
	direction := map[[2]bool]string{
		{true, true}: sdp.AttrKeySendRecv, {true, false}: sdp.AttrKeySendOnly, {false, true}: sdp.AttrKeyRecvOnly,
	}[[2]bool{o.Sends, o.Receives}]
	if direction == "" {
		return "", errors.New("its audio goes in no direction that is open here")
	}
	session, audio := o.session, *o.audio
	audio.MediaName.Formats = []string{o.format}
	audio.Attributes = except(audio.Attributes, slices.Concat(formatKeys, directionKeys, candidateKeys))
	audio.WithPropertyAttribute(direction).WithValueAttribute("rtpmap", o.format+" "+rtpmap(capability(o.Stock)))
	if _, has := audio.Attribute("ice-ufrag"); !has { // a bundle may give its transport once
		audio.Attributes = append(audio.Attributes, only(session.MediaDescriptions[0].Attributes, transportKeys)...)
	}
	session.MediaDescriptions = []*sdp.MediaDescription{&audio}
	session.Attributes = except(session.Attributes, append([]string{sdp.AttrKeyGroup}, directionKeys...))
	text, err := session.WithValueAttribute(sdp.AttrKeyGroup, "BUNDLE "+mid(&audio)).Marshal()
	return string(text), err
}

// complete turns pion's answer to the reduced offer into the answer to the whole.
func (o *Offer) complete(answer string, addresses []netip.AddrPort) (string, error) {
	var session sdp.SessionDescription
	if err := session.UnmarshalString(answer); err != nil {
		return "", err
	}
	audio := session.MediaDescriptions[0]
	audio.Attributes = except(audio.Attributes, append([]string{sdp.AttrKeyConnectionSetup}, candidateKeys...))
	audio.WithValueAttribute(sdp.AttrKeyConnectionSetup, o.setup())
	if o.Stock != nil && o.Stock.Parameters != "" {
		audio.WithValueAttribute("fmtp", o.format+" "+o.Stock.Parameters)
	}
	addCandidates(audio, addresses)

	group, _ := o.session.Attribute(sdp.AttrKeyGroup)
	offered, bundle := strings.Fields(group), []string{"BUNDLE"}
	session.MediaDescriptions = nil
	for _, section := range o.session.MediaDescriptions {
		bundled := slices.Contains(offered, mid(section))
		if section == o.audio {
			section = audio
		} else {
			section = declined(section, audio, bundled && slices.Contains(offered, mid(audio)))
		}
		if bundled && section.MediaName.Port.Value != 0 {
			bundle = append(bundle, mid(section))
		}
		session.WithMedia(section)
	}
	if session.Attributes = except(session.Attributes, []string{sdp.AttrKeyGroup}); len(bundle) > 1 {
		session.WithValueAttribute(sdp.AttrKeyGroup, strings.Join(bundle, " "))
	}
	text, err := session.Marshal()
	return string(text), err
}

// setup is the DTLS role that pion takes. It would write "active" whatever that is.
func (o *Offer) setup() string {
	if slices.Contains(o.audio.Attributes, sdp.NewAttribute(sdp.AttrKeyConnectionSetup, "active")) {
		return "passive"
	}
	return "active"
}

func addCandidates(audio *sdp.MediaDescription, addresses []netip.AddrPort) {
	for i, address := range addresses {
		audio.WithCandidate(fmt.Sprintf("%d 1 udp %d %s %d typ host", i+1, hostPriority-i<<8, address.Addr(), address.Port()))
	}
	for i, address := range addresses {
		audio.WithCandidate(fmt.Sprintf("%d 1 tcp %d %s %d typ host tcptype passive", len(addresses)+i+1, tcpPriority-i<<8, address.Addr(), address.Port()))
	}
	audio.WithPropertyAttribute(sdp.AttrKeyEndOfCandidates)
}

// declined answers a section that is not the audio. In the audio's bundle it stays, inactive,
// since it may be the one whose transport the client uses.
func declined(offered, audio *sdp.MediaDescription, bundled bool) *sdp.MediaDescription {
	section := &sdp.MediaDescription{MediaName: offered.MediaName, ConnectionInformation: audio.ConnectionInformation}
	section.MediaName.Port = sdp.RangedPort{}
	section.WithValueAttribute(sdp.AttrKeyMID, mid(offered))
	if bundled && offered.MediaName.Media != "application" {
		section.MediaName.Port = audio.MediaName.Port
		section.WithPropertyAttribute(sdp.AttrKeyInactive)
		section.Attributes = slices.Concat(section.Attributes, only(offered.Attributes, []string{"rtpmap", "fmtp"}),
			only(audio.Attributes, slices.Concat(transportKeys, candidateKeys)))
	}
	return section
}

func mid(section *sdp.MediaDescription) string {
	value, _ := section.Attribute(sdp.AttrKeyMID)
	return value
}

func only(attributes []sdp.Attribute, keys []string) []sdp.Attribute {
	return slices.DeleteFunc(slices.Clone(attributes), func(a sdp.Attribute) bool { return !slices.Contains(keys, a.Key) })
}

func except(attributes []sdp.Attribute, keys []string) []sdp.Attribute {
	return slices.DeleteFunc(slices.Clone(attributes), func(a sdp.Attribute) bool { return slices.Contains(keys, a.Key) })
}
