package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server/token"
)

const sdpType = "application/sdp"

// An httpWay is WHIP or WHEP. They differ in the direction of their audio.
type httpWay struct {
	*Server
	way   way
	right string
}

func (s *Server) routeWHIP() {
	for _, h := range []httpWay{{s, byWHIP, token.Talk}, {s, byWHEP, token.Listen}} {
		endpoint := "/" + string(h.way) + "/{room}"
		s.routes.HandleFunc(endpoint, h.resource(http.MethodPost, h.create))
		s.routes.HandleFunc(endpoint+"/{session}", h.resource(http.MethodDelete, h.delete))
	}
}

// resource answers one method with handle, once the request is authorized, and the others as RFC 9725 asks.
func (h httpWay) resource(method string, handle func(http.ResponseWriter, *http.Request, visitor) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header, allowed := w.Header(), "OPTIONS, GET, "+method
		if !h.isOpen() { // the token is the credential, whichever site's page has it
			header.Set("Access-Control-Allow-Origin", "*")
			header.Set("Access-Control-Allow-Methods", allowed+", PATCH") // so that a page can read the 405
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, If-Match")
			header.Set("Access-Control-Expose-Headers", "Location, Link, Retry-After")
		}
		if method == http.MethodPost {
			header.Set("Accept-Post", sdpType)
		}
		switch r.Method {
		case method:
			v, err := h.authorize(r, h.right)
			if err == nil {
				err = handle(w, r, v)
			}
			if err != nil {
				h.refuse(w, err)
			}
		case http.MethodOptions:
			w.WriteHeader(http.StatusOK)
		case http.MethodGet, http.MethodHead:
			w.WriteHeader(http.StatusNoContent)
		default: // PATCH too: there is no trickle ICE, and no ICE restart
			header.Set("Allow", allowed)
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}
}

func (h httpWay) create(w http.ResponseWriter, r *http.Request, v visitor) error {
	p, err := h.admit(v, h.way)
	if err != nil {
		return err
	}
	c, session := &call{participant: p}, rand.Text()
	end := func(cause error) {
		p.end(cause)
		p.unlist()
		c.hangUp()
		p.leave(nil)
	}
	var answer string
	offer, err := h.readOffer(w, r, p)
	if err == nil {
		answer, err = c.answer(offer, r.URL.Query().Get("name"), session)
	}
	if err != nil {
		end(err)
		return err
	}
	go func() { end(c.serve(nil, nil, func() {})) }()

	for _, ice := range h.iceServers() {
		for _, address := range ice.URLs {
			w.Header().Add("Link", fmt.Sprintf(`<%s>; rel="ice-server"; username=%q; credential=%q`, address, ice.Username, ice.Credential))
		}
	}
	w.Header().Set("Location", requestedPath(r)+"/"+session)
	w.Header().Set("Content-Type", sdpType)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, answer) // if the client has gone, its handshake times out
	return nil
}

// requestedPath keeps any prefix under which another program has mounted the Server.
func requestedPath(r *http.Request) string {
	requested, err := url.ParseRequestURI(r.RequestURI)
	if err != nil {
		requested = r.URL
	}
	return "/" + strings.TrimLeft(requested.EscapedPath(), "/")
}

func (h httpWay) readOffer(w http.ResponseWriter, r *http.Request, p *participant) (*rtc.Offer, error) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != sdpType {
		return nil, refusal{signal.NotSDP, "The body must be an offer, with the Content-Type " + sdpType + "."}
	}
	text, err := readBody(w, r, p)
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		return nil, refusal{signal.TooLarge, fmt.Sprintf("An offer is at most %d KiB.", maxMessageBytes>>10)}
	} else if err != nil {
		return nil, badOffer(err)
	}
	offer, err := rtc.ParseOffer(string(text))
	if err != nil {
		return nil, badOffer(err)
	}
	if h.way == byWHIP && !offer.AudioOnly() { // RFC 9725 wants no half-accepted ingest
		return nil, badOffer(errors.New("this server takes one audio section and nothing else, so turn video off"))
	}
	offer.Sends, offer.Receives = offer.Sends && h.way == byWHIP, offer.Receives && h.way == byWHEP
	return offer, nil
}

// readBody gives up when the participant must go, so that a stalled client holds no place.
func readBody(w http.ResponseWriter, r *http.Request, p *participant) ([]byte, error) {
	defer context.AfterFunc(p.ctx, func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })()
	return io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessageBytes))
}

// delete ends a call on whichever node has it.
func (h httpWay) delete(w http.ResponseWriter, r *http.Request, v visitor) error {
	if err := h.command(r.Context(), order{Action: hangUp, Room: v.Room, Key: keyOf(r.PathValue("session"))}); err != nil {
		return err
	}
	w.WriteHeader(http.StatusOK)
	return nil
}
