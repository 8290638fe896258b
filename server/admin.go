package server

import (
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server/token"
)

// A description is a participant as the admin API shows it.
type description struct {
	Key      string     `json:"key"`
	Name     string     `json:"name"`
	Node     string     `json:"node"`
	Way      way        `json:"way"`
	Codec    string     `json:"codec"` // empty until its audio connects
	Address  netip.Addr `json:"address"`
	Rights   []string   `json:"rights"`
	Since    time.Time  `json:"since"`
	Muted    bool       `json:"muted"`
	Silenced bool       `json:"silenced"`
	Layers   int        `json:"layers"`
	Uplink   linkReport `json:"uplink"`
	Downlink linkReport `json:"downlink"`
}

type linkReport struct {
	LossPercent float64 `json:"loss_percent"`
	JitterMs    int64   `json:"jitter_ms"`
	QueueMs     int64   `json:"queue_ms"`
	LimitKbps   float64 `json:"limit_kbps"`
	Parity      float64 `json:"parity"`
}

// describe needs the conference's lock.
func (p *participant) describe() description {
	links := p.member.Links()
	d := description{
		Key: p.who.Key, Name: p.who.Name, Node: p.server.name, Way: p.way, Address: p.address, Rights: p.Rights, Since: p.since.UTC(),
		Muted: p.who.Muted, Silenced: p.who.Silenced, Layers: links.Layers, Uplink: reportOf(links.Up), Downlink: reportOf(links.Down),
	}
	if codec := p.codec.Load(); codec != nil {
		d.Codec = *codec
	}
	return d
}

func reportOf(l room.LinkState) linkReport {
	tenths := func(x float64) float64 { return float64(int(x*10+0.5)) / 10 }
	return linkReport{tenths(100 * l.Loss), l.Jitter.Milliseconds(), l.Queue.Milliseconds(), tenths(l.Plan.LinkKbps), tenths(l.Plan.Parity)}
}

func (s *Server) routeAdmin() {
	const one = "/admin/rooms/{room}/participants/{key}"
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /admin/rooms":           s.serveRooms,
		"GET /admin/rooms/{room}":    s.serveRoom,
		"DELETE /admin/rooms/{room}": s.serveOrder(closeRoom),
		"DELETE " + one:              s.serveOrder(remove),
		"PUT " + one + "/silence":    s.serveOrder(silence),
		"DELETE " + one + "/silence": s.serveOrder(unsilence),
	} {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			grant, err := s.authenticate(r)
			if err == nil && !grant.Allows(token.Admin) {
				err = refusal{signal.Forbidden, "The admin API needs a token from: klms token --rights admin"}
			}
			if err == nil {
				err = serve(w, r)
			}
			if err != nil {
				s.refuse(w, err)
			}
		})
	}
}

func (s *Server) serveRooms(w http.ResponseWriter, r *http.Request) error {
	type summary struct {
		Name         string `json:"name"`
		Participants int    `json:"participants"`
	}
	result := s.obeyEverywhere(r.Context(), order{Action: listRooms})
	rooms := []summary{}
	for _, name := range slices.Sorted(maps.Keys(result.Rooms)) {
		rooms = append(rooms, summary{name, result.Rooms[name]})
	}
	writeJSON(w, http.StatusOK, map[string]any{"rooms": rooms, "partial": result.partial})
	return nil
}

func (s *Server) serveRoom(w http.ResponseWriter, r *http.Request) error {
	result := s.obeyEverywhere(r.Context(), order{Action: describe, Room: r.PathValue("room")})
	if !result.Found {
		return result.failure()
	}
	slices.SortFunc(result.Participants, func(a, b description) int { return a.Since.Compare(b.Since) })
	writeJSON(w, http.StatusOK, map[string]any{"participants": result.Participants, "partial": result.partial})
	return nil
}

func (s *Server) serveOrder(a action) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		o := order{a, r.PathValue("room"), r.PathValue("key")}
		if err := s.command(r.Context(), o); err != nil {
			return err
		}
		s.log.Info("moderated", zap.String("action", string(a)), zap.String("room", o.Room), zap.String("target", o.Key),
			zap.String("way", "admin"), zap.Stringer("address", clientAddress(r, s.config.TrustedProxies)))
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
}
