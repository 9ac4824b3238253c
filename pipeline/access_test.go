package pipeline_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestAnotherSitesPageIsKeptOut(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{})
	post := func(headers ...string) response {
		return request(t, "POST", bot.URL()+"/v1/conversations/ann/messages", `{"text":"a"}`, headers...)
	}
	post("Origin", "https://other.test").expect(t, 403, "another site")
	post("Origin", "null").expect(t, 403, "another site")
	post("Sec-Fetch-Site", "same-site").expect(t, 403, "another site")
	post("Host", "other.test", "Origin", "http://other.test").expect(t, 403, "TURNGATE_TOKEN")
	request(t, "GET", bot.URL()+"/v1/conversations", "", "Host", "localhost.other.test").expect(t, 403, "Host")
	request(t, "GET", bot.URL()+"/healthz", "", "Host", "other.test").expect(t, 200, "ok")
	request(t, "POST", bot.URL()+"/channels/slack", "", "Host", "other.test").expect(t, 404, "no webhook")
	post("Origin", bot.URL()).expect(t, 202, `"seq":1`)
	post("Host", "[::1]:8080").expect(t, 202, "")
	post("Host", "LOCALHOST").expect(t, 202, "")
}

func TestWithATokenAProxyMayUseAnyName(t *testing.T) {
	t.Parallel()
	bot := pipelinetest.Start(t, pipeline.Config{Token: "s3cret"})
	request(t, http.MethodPost, bot.URL()+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Host", "bot.test", "Authorization", "Bearer s3cret",
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream").expect(t, 200, "doc_get")
	request(t, http.MethodGet, bot.URL()+"/", "").expect(t, 401, "TURNGATE_TOKEN")
}

func TestAnOutsideNATSWithCredentialsAndMutualTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cert, key := selfSigned(t, dir)
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: dir, TLS: true, TLSVerify: true, TLSTimeout: 10, AuthTimeout: 10}
	options.TLSConfig = must(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true}))
	creds := filepath.Join(dir, "user.creds")
	testkit.OK(t, os.WriteFile(creds, operate(options), 0o600))
	node := testkit.Node(t, options)
	bot := pipelinetest.Start(t, pipeline.Config{NATSURL: node.ClientURL(), NATSCreds: creds, NATSCA: cert, NATSCert: cert, NATSKey: key})
	bot.Say("ann", "hi")
	expectReply(t, bot, "ann", "hi")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// selfSigned is one certificate for the authority, the server and the client.
func selfSigned(t *testing.T, dir string) (cert, key string) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	cert, key = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	for path, block := range map[string]*pem.Block{
		cert: {Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))},
		key:  {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))},
	} {
		testkit.OK(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	}
	return cert, key
}

// operate makes the server ask for JWTs, and returns a user's credentials.
func operate(options *server.Options) []byte {
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	options.TrustedOperators = []*jwt.OperatorClaims{must(jwt.DecodeOperatorClaims(must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator))))}
	options.SystemAccount, options.AccountResolver = must(system.PublicKey()), &server.MemAccResolver{}
	bots := jwt.NewAccountClaims(must(account.PublicKey()))
	bots.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	for _, claims := range []*jwt.AccountClaims{bots, jwt.NewAccountClaims(options.SystemAccount)} {
		_ = options.AccountResolver.Store(claims.Subject, must(claims.Encode(operator)))
	}
	return must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
}
