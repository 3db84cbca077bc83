package origin

import (
	"crypto/rand"
	"strings"

	"alicectl/agent/api"
)

// OperationID names one change that the user has asked for, so that it happens only once. The zero value is none.
type OperationID struct {
	text string
	// chosen says that the user gave the id, perhaps not for the first time.
	chosen bool
}

// NewOperationID makes one up.
func NewOperationID() OperationID { return OperationID{text: strings.ToLower(rand.Text()[:16])} }

// ParseOperationID takes the user's own id, or makes one up for "".
func ParseOperationID(text string) (OperationID, error) {
	if text == "" {
		return NewOperationID(), nil
	}
	return OperationID{text: text, chosen: true}, api.CheckOperationID(text, api.MaxChosenID)
}

func (id OperationID) String() string { return id.text }

// Step is the id of one of the several changes that an operation makes. A repeated command derives the same one.
func (id OperationID) Step(name string) OperationID {
	id.text += "/" + name
	return id
}
