package trading

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net"
	"strings"
)

const ibkrPreset = "ibkr-tws"

// describeIBKR gives what tells two IBKR accounts apart that have one id, which is a hash of host, port and client id.
func describeIBKR(config json.RawMessage) (localGateway bool, numberHash string) {
	var fields struct {
		Host   string `json:"host"`
		Number string `json:"accountId"`
	}
	_ = json.Unmarshal(config, &fields) // what is missing has OpenAlice's default: loopback, and no number
	host := strings.ToLower(strings.TrimSpace(fields.Host))
	address := net.ParseIP(host)
	localGateway = host == "" || host == "localhost" || host == "host.docker.internal" || address.IsLoopback() || address.IsUnspecified()
	if number := strings.ToUpper(strings.TrimSpace(fields.Number)); number != "" {
		sum := sha256.Sum256([]byte(number))
		numberHash = hex.EncodeToString(sum[:2]) // too short to give the number away; a collision errs towards a failure
	}
	return localGateway, numberHash
}
