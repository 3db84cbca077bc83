package transport

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api/fault"
)

// userActionTimeout is how long a login waits for something that the user does elsewhere, such as touching a key.
const userActionTimeout = 2 * time.Minute

// authenticator chooses each attempt of a login, and keeps what is needed to say why all failed.
type authenticator struct {
	*login
	raw  *rawConn
	keys *keyList
	// offered names the keys that were tried.
	offered []string
	// rounds counts the attempts of the methods that ask the user.
	rounds map[string]int
	// wantsUser is set when a question could have helped and there was nobody to ask.
	wantsUser bool
	// keyWasTaken is set once the server has asked for a signature.
	keyWasTaken bool
	// answered is set once a password or an answer has been sent.
	answered bool
	// abort is a failure inside an attempt, which the library would ignore.
	abort  error
	banner string
}

// noteBanner keeps the server's banner, which often explains a refusal.
func (a *authenticator) noteBanner(message string) error {
	a.banner = Excerpt(message)
	// Servers such as Tailscale SSH hold the login until the user has visited a page.
	if a.prompts.prompter != nil && strings.Contains(message, "https://") {
		a.dialer.notice("", "%s says: %s", a.host.Query.Host, a.banner)
		a.clock.allow(userActionTimeout)
	}
	return nil
}

func (a *authenticator) next(ctx context.Context, state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if a.abort != nil {
		return nil, a.abort
	}
	if why := a.raw.failure.Load(); why != nil { // the library would take this for one more refusal
		return nil, a.cutOff(*why)
	}
	a.nextStep()
	var onlyOpenSSH string
	for _, method := range a.host.Auth.Methods {
		if !slices.Contains(state.AllowedMethods, method) {
			continue
		}
		switch method {
		case "publickey":
			if signer := a.nextKey(ctx); signer != nil {
				return ssh.PublicKeys(signer), nil
			}
			if a.keys.onlyOpenSSH != "" {
				onlyOpenSSH = a.keys.onlyOpenSSH
			}
		case "keyboard-interactive", "password":
			// Like ssh, try the methods that need no typing first.
			if onlyOpenSSH != "" && a.dialer.resolver.Environ.SSH() != "" {
				return nil, unsupported(fault.CodeSSHAuth, onlyOpenSSH)
			}
			if attempt, err := a.nextQuestion(ctx, method); attempt != nil || err != nil {
				return attempt, err
			}
		default:
			onlyOpenSSH = "authentication by " + method
		}
	}
	if onlyOpenSSH != "" {
		return nil, unsupported(fault.CodeSSHAuth, onlyOpenSSH)
	}
	return nil, a.refusal(state)
}

// nextKey gives one key at a time, since a key that fails to sign would end the whole method.
func (a *authenticator) nextKey(ctx context.Context) ssh.Signer {
	if a.keys == nil {
		done := a.awaitAgent(ctx)
		a.keys = listKeys(ctx, a.host.Auth)
		done()
	}
	if len(a.offered) == len(a.keys.identities) {
		return nil
	}
	identity := a.keys.identities[len(a.offered)]
	a.offered = append(a.offered, identity.name)
	return lazySigner{identity, func(data []byte, algorithm string) (*ssh.Signature, error) {
		a.keyWasTaken = true
		signature, err := a.sign(ctx, identity, data, algorithm)
		if err != nil {
			a.keys.note("%s could not sign: %s", identity.name, Excerpt(err.Error()))
		}
		return signature, err
	}}
}

// awaitAgent allows for an agent that asks the user to unlock it, or for a touch.
func (a *authenticator) awaitAgent(ctx context.Context) (done func()) {
	began := ctx.Err() == nil && a.host.Auth.AgentSocket != ""
	if a.prompts.prompter != nil {
		a.clock.allow(userActionTimeout)
	}
	return func() {
		if began && ctx.Err() != nil {
			a.agentWasCutOff.Store(true)
		}
		a.nextStep()
	}
}

// sign runs only once the server has said that it would take the key.
func (a *authenticator) sign(ctx context.Context, key identity, data []byte, algorithm string) (_ *ssh.Signature, err error) {
	signer := key.signer
	if signer != nil {
		defer a.awaitAgent(ctx)()
	} else if signer, err = a.unlock(ctx, key); err != nil {
		return nil, err
	}
	if withAlgorithm, ok := signer.(ssh.AlgorithmSigner); ok {
		return withAlgorithm.SignWithAlgorithm(rand.Reader, data, algorithm)
	}
	return signer.Sign(rand.Reader, data)
}

func (a *authenticator) unlock(ctx context.Context, key identity) (ssh.Signer, error) {
	if setting := a.host.Auth.PassphraseStore; setting != "" {
		a.abort = unsupported(fault.CodeSSHAuth, "the setting "+setting)
		return nil, a.abort
	}
	for range max(1, a.host.Auth.PasswordPrompts) {
		passphrase, err := a.prompts.secret(ctx, passphraseOf(key.name))
		if a.halt(err) || passphrase == "" {
			return nil, errors.New("it needs a passphrase")
		}
		signer, err := a.dialer.keyring.decrypt(key.encrypted, passphrase)
		if err == nil {
			return signer, nil
		}
		if !isWrongPassphrase(err) {
			a.abort = unsupported(fault.CodeSSHAuth, "the format of the key "+key.name)
			return nil, err
		}
	}
	return nil, errors.New("the passphrase was wrong")
}

// halt reports whether a question went unanswered, and notes why.
func (a *authenticator) halt(err error) bool {
	if errors.Is(err, errUnattended) {
		a.wantsUser = true
	} else if err != nil {
		a.abort = fault.AsError(err)
	}
	return err != nil
}

// nextQuestion returns nothing once a method has had its rounds.
func (a *authenticator) nextQuestion(ctx context.Context, method string) (ssh.AuthMethod, error) {
	if a.rounds == nil {
		a.rounds = map[string]int{}
	}
	if a.rounds[method] >= a.host.Auth.PasswordPrompts {
		return nil, nil
	}
	if method == "password" {
		password, err := a.prompts.secret(ctx, secretName{a.path.account(), fmt.Sprintf("%s@%s's password: ", a.at.User, a.at.Host)})
		if a.halt(err) {
			return nil, a.abort
		}
		a.rounds[method]++
		a.answered = true
		return ssh.Password(password), nil
	}
	if !a.prompts.mayAnswer(a.path.account()) {
		a.wantsUser = true
		return nil, nil
	}
	// A server that offers the method and then asks nothing gets no second round.
	round := a.rounds[method] + 1
	a.rounds[method] = a.host.Auth.PasswordPrompts
	return ssh.KeyboardInteractive(func(title, instruction string, questions []string, echo []bool) ([]string, error) {
		a.rounds[method] = round
		a.answered = a.answered || len(questions) > 0
		return a.answer(ctx, strings.TrimSpace(title+"\n"+instruction), questions, echo)
	}), nil
}

// answer labels each question with its asker, so that a server cannot pose as something else.
func (a *authenticator) answer(ctx context.Context, preface string, questions []string, echo []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for index, question := range questions {
		if index == 0 && preface != "" {
			question = preface + "\n" + question
		}
		prompt := fmt.Sprintf("(%s@%s) %.2000s", a.at.User, a.at.Host, question)
		var err error
		if !echo[index] && asksForPassword(question) {
			answers[index], err = a.prompts.secret(ctx, secretName{a.path.account(), prompt})
		} else {
			answers[index], err = a.prompts.ask(ctx, prompt, echo[index])
		}
		if a.halt(err) {
			if a.abort == nil { // the server is waiting for an answer, so nothing else can be tried
				a.abort = refused(a.at, "it asks "+Excerpt(question)).WithHint(hintUnattended)
			}
			return nil, err
		}
	}
	return answers, nil
}

func (a *authenticator) refusal(state *ssh.ClientAuthContext) error {
	allowed := Excerpt(strings.Join(state.AllowedMethods, " or "))
	reasons := []string{"it takes " + allowed}
	if passed := state.PartialSuccessMethods; len(passed) > 0 {
		reasons = []string{strings.Join(passed, " and ") + " passed, and it also wants " + allowed}
	}
	if len(a.offered) > 0 {
		reasons = append(reasons, "offered "+Excerpt(strings.Join(a.offered, ", ")))
	}
	if a.keys != nil {
		reasons = append(reasons, a.keys.notes...)
	}
	if a.answered {
		reasons = append(reasons, "the password or answer was not accepted")
	}
	if a.banner != "" {
		reasons = append(reasons, "it says: "+a.banner)
	}
	failure := refused(a.at, strings.Join(reasons, "; "))
	switch {
	case a.wantsUser && a.keysWereRefused() && len(state.PartialSuccessMethods) == 0:
		return failure.WithHint(hintKeyOrPassword)
	case a.wantsUser:
		return failure.WithHint(hintUnattended)
	case a.answered:
		return failure.WithHint(hintPassword)
	case len(state.PartialSuccessMethods) > 0:
		return failure.WithHint("the server's AuthenticationMethods asks for a second way of logging in")
	case a.keys == nil:
		return failure.WithHint("the server takes no method that the SSH configuration allows; check PreferredAuthentications")
	case len(a.offered) == 0:
		return failure.WithHint("load a key into ssh-agent, or name one that can be read with IdentityFile")
	default:
		return failure
	}
}

// keysWereRefused reports whether keys were offered, and the server would take none of them.
func (a *authenticator) keysWereRefused() bool { return len(a.offered) > 0 && !a.keyWasTaken }

// cutOff explains a connection that ended during an attempt. Some servers hang up on a wrong password, which must not be
// sent again.
func (a *authenticator) cutOff(why string) error {
	if !a.answered {
		return dropped(a.at, stageAuthenticating, why)
	}
	return refused(a.at, "the connection ended after the password or answer: "+why).WithHint(hintPassword)
}

// disconnected explains a login that the server ended with a disconnect message.
func (a *authenticator) disconnected(words string) error {
	_, words, _ = strings.Cut(strings.TrimPrefix(words, "ssh: disconnect"), ": ")
	return tooManyKeys(refused(a.at, Excerpt(words)))
}

func tooManyKeys(failure *fault.Error) *fault.Error {
	if strings.Contains(failure.Message, "Too many authentication failures") {
		return failure.WithHint("name the right key with IdentityFile and set IdentitiesOnly yes, so that no others are tried first")
	}
	return failure
}
