package fleet

import (
	"alicectl/agent/api"
	"alicectl/probe/health"
)

// Component is one of a Guardian's children, as it is shown.
type Component struct {
	api.ComponentDetail
	Name, Word string
	Tone       health.Tone
}

// componentsOf has every component as unknown unless the Runtime is known to be running.
func componentsOf(status api.Status, s Standing) []Component {
	component := func(name, word string, detail api.ComponentDetail) Component {
		// The Guardian probes UTA only at its start.
		unasked := name == "UTA" && word == api.ComponentReady && s.Trading.State == api.TradingStateUnknown
		if s.State != health.Running || unasked {
			word = api.Unknown
		}
		c := Component{ComponentDetail: detail, Name: name, Word: health.State(word).Word(), Tone: health.State(word).Tone()}
		switch word {
		case "":
			c.Word, c.Tone = "none", health.ToneDim
		case api.ComponentReady, "healthy":
			c.Tone = health.ToneGood
		case "failed", "unreachable":
			c.Tone = health.ToneBad
		}
		return c
	}
	words, details := status.Components, status.ComponentDetail
	return []Component{
		component("Alice", words.Alice, details.Alice),
		component("UTA", words.UTA, details.UTA),
		component("Connector", words.Connector, details.Connector),
	}
}
