package logs

import (
	"strings"
	"testing"
)

func TestBrokersSecretsAreMasked(t *testing.T) {
	values := strings.NewReplacer("HEX", strings.Repeat("0a1b", 8), "B64", strings.Repeat("aB3+", 10)+"aB3=", "LONG", strings.Repeat("aB3d", 15))
	for broker, lines := range map[string][]string{
		"ccxt": {
			`{ apiKey: '«a»', secret: '«b»', password: '«c»', privateKey: '«d»', twofa: '«e»', token: '«f»', walletAddress: '0xHEX' }`,
		},
		"Alpaca": {
			`{"APCA-API-KEY-ID":"«a»","APCA-API-SECRET-KEY":"«b»"}`,
			`{"action":"auth","key":"«HEX»","secret":"«b»"}`,
			`{"action":"authenticate","data":{"key_id":"«a»","secret_key":"«b»"}}`,
		},
		"Binance": {
			`binance GET https://x.test/api/v3/account?timestamp=1&recvWindow=5000&signature=«HEX» 401 { 'X-MBX-APIKEY': '«a»' }`,
			`{"listenKey":"«a»"}`, `PUT /fapi/v1/listenKey?listenKey=«a»`,
			`connecting to wss://x.test/ws/«LONG»`, `wss://x.test/stream?streams=«LONG»/btcusdt@trade closed`,
		},
		"Bitget": {`{"ACCESS-KEY":"«a»","ACCESS-SIGN":"«b»","ACCESS-PASSPHRASE":"«c»","ACCESS-TIMESTAMP":"1"}`},
		"Bybit": {
			`{ 'X-BAPI-API-KEY': '«a»', 'X-BAPI-SIGN': '«b»', 'X-BAPI-SIGN-TYPE': '2' }`, `x-bapi-sign: «HEX»`,
			`{"op":"auth","args":«["abcdefghijklmnopqr",1700000000000,"HEX"]»}`, `{ op: 'auth', args: «[ 'a', 1, 'b' ]» }`,
			`{"msg":"{\"op\":\"auth\",\"args\":«[\"a\",1,\"b\"]»}"}`,
			`bybit {"retCode":10004,"retMsg":"error sign! origin_string[«1700000000000abcdefghijklmnopqr5000accountType»=UNIFIED]"}`,
		},
		"Hyperliquid and LeverUp": {`{"nonce":1,"signature":«{"r":"0xHEX","s":"0xHEX","v":27}»}`, `PRIVATE_KEY=«0xHEXHEX»`},
		"Interactive Brokers":     {`IbPassword=«a»`, `TWS_PASSWORD=«a»`, `{"session":"«HEX»","ssoExpires":460311}`},
		"Longbridge": {
			`LONGPORT_APP_KEY=«a» LONGPORT_APP_SECRET=«b» LONGPORT_ACCESS_TOKEN=«c»`, `{ appKey: '«a»', appSecret: '«b»', accessToken: '«c»' }`,
			`X-Api-Signature: «HMAC-SHA256» SignedHeaders=x-timestamp, Signature=«HEX»`, `{"otp":"«a»","limit":10}`,
		},
		"OKX": {
			`{"OK-ACCESS-KEY":"«a»","OK-ACCESS-SIGN":"«b»","OK-ACCESS-PASSPHRASE":"«c»"}`,
			`{"op":"login","args":[{"apiKey":"«a»","passphrase":"«b»","timestamp":"1","sign":"«B64»"}]}`,
		},
		"other exchanges": {
			`{ KEY: '«HEX»', SIGN: '«HEX»', Timestamp: '1' }`, `{"Key":"«HEX»","Sign":"«HEX»"}`, `GET /x?n=1&sign=«HEX»`,
			`{"APIKey":"«a»","Authent":"«b»"}`, `{"Rest-Key":"«a»","Rest-Sign":"«b»"}`, `{"authSig":"«a»","authNonce":1}`,
			`{"X-Auth":"«BITSTAMP a»","X-Auth-Version":"v2"}`, `x-auth: «BITSTAMP a»`, `{"orderly-key":"«ed25519:a»"}`,
			`{"tfa":"«123456»"}`, `{"TFaCode":"«123456»"}`, `ccy=BTC&pwd=«a»&amt=1`, `{ 'pwd': '«a»' }`,
			`{"KC-API-KEY":"«a»","KC-API-SIGN":"«b»","KC-API-PASSPHRASE":"«c»","KC-API-KEY-VERSION":"2"}`,
		},
	} {
		for _, marked := range lines {
			raw, want := unmark(values.Replace(marked))
			if got := Redact(raw); got != want || Redact(got) != got {
				t.Errorf("%s:\nof   %s\ngot  %s\nwant %s", broker, raw, Redact(got), want)
			}
		}
	}
}

// ccxtNames are the headers and fields in which ccxt 4.5.92 sends a key, a secret, a signature or a session's token.
const ccxtNames = `ACCESS-KEY ACCESS-PASSPHRASE ACCESS-SIGN ACCESS-SIGNATURE APCA-API-KEY-ID APCA-API-SECRET-KEY APEX-API-KEY APEX-PASSPHRASE
	APEX-SIGNATURE API-Key API-Sign APIKey APToken AccessKeyId Api-Key Api-Signature ApiKey Authent Authorization
	BITVAVO-ACCESS-KEY BITVAVO-ACCESS-SIGNATURE BM-AUTH-APIKEY BM-AUTH-SIGNATURE BX-PUBLIC-KEY BX-SIGNATURE CB-ACCESS-KEY
	CB-ACCESS-PASSPHRASE CB-ACCESS-SIGN DC-ACCESS-KEY DC-ACCESS-PASSPHRASE DC-ACCESS-SIGN JWT_COOKIE KC-API-KEY KC-API-PASSPHRASE
	KC-API-SIGN KEY Key L1Sig OK-ACCESS-KEY OK-ACCESS-PASSPHRASE OK-ACCESS-SIGN SIGN Sign Signature TAPI-ID TAPI-MAC TFaCode
	X-AGGR-KEY X-AGGR-SIGNATURE X-API-KEY X-API-Key X-API-SIGNATURE X-API-Token X-AUTH-APIKEY X-AUTH-SIGNATURE X-Api-Key
	X-Auth-Signature X-Authentication X-BAPI-API-KEY X-BAPI-SIGN X-BB-APIKEY X-BITBNS-APIKEY X-BITBNS-SIGNATURE X-BITOPRO-APIKEY
	X-BITOPRO-SIGNATURE X-BX-APIKEY X-CH-APIKEY X-CH-SIGN X-COINONE-SIGNATURE X-COINS-APIKEY X-DeriveSignature X-FB-ACCESS-KEY
	X-FB-ACCESS-SIGNATURE X-GEMINI-APIKEY X-GEMINI-SIGNATURE X-HK-APIKEY X-LA-APIKEY X-LA-SIGNATURE X-MBX-APIKEY X-MEXC-APIKEY
	X-PCK X-Revx-API-Key X-Revx-Signature X-Signature X-TXC-APIKEY X-TXC-SIGNATURE _token accessKey access_key access_token
	api-key api-signature apiKey api_key api_key_id api_key_secret api_token apikey authSig authToken bearer bfx-apikey
	bfx-signature broker_sign client_secret key key_id listenKey listenkey orderly-key orderly_key passphrase publicKey
	request-api request-sign secret secret_key sessionToken sig sign signature signedChallenge tfa token v2AccessToken
	wsSessionToken wsToken x-api-key x-api-signature x-phemex-access-token x-phemex-request-signature xt-validate-appkey
	xt-validate-signature X-Auth signed_challenge`

func TestEveryNameOfCCXTIsMasked(t *testing.T) {
	const secret = "Zq7Kx2Lm9Pw4Rt6Yv8Bn3Cd5Fg1Hj0Sa"
	for name := range strings.FieldsSeq(ccxtNames) {
		for _, spelling := range []string{name, strings.ToLower(name)} { // Node and Bun print headers in lower case
			for _, form := range []string{`{"N":"V"}`, `{ 'N': 'V' }`, `N: V`, `?a=1&N=V&b=2`} {
				line := strings.NewReplacer("N", spelling, "V", secret).Replace(form)
				if strings.Contains(Redact(line), secret) {
					t.Errorf("%s is shown", line)
				}
			}
		}
	}
}

func TestWhatATraderNeedsStaysReadable(t *testing.T) {
	for _, line := range []string{
		`{"key":"alpaca-paper-1a2b3c4d|AAPL","sign":-1,"session":"regular"}`,
		`{"key":"BTC/USDT:USDT-260327","session_id":"0b9c1f6e-3a51-4c0e-9d57-1c2f3a4b5c6d"}`,
		`{"op":"subscribe","args":["orderbook.50.BTCUSDT"]} wss://x.test/ws/btcusdt@aggTrade`,
		`{"txHash":"0x` + strings.Repeat("0a1b", 16) + `","orderId":"1a2b3c4d5e6f7a8b9c0d","design":"0123456789abcdef0"}`,
	} {
		equal(t, Redact(line), line)
	}
}
