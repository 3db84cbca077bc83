package transport

import (
	"context"
	"errors"
	"strings"
	"sync"
)

// errUnattended is the answer to a question when there is nobody to ask.
var errUnattended = errors.New("nobody can be asked")

// promptQueue is where all of a Dialer's logins come to ask the user: one at a time,
// and never for a secret that the user has already given.
type promptQueue struct {
	turn semaphore
	// agreed holds the questions that the user has said yes to. It is used in turn.
	agreed map[string]bool

	mutex   sync.Mutex
	secrets map[secretName]string
}

// secretName is a question and whom its answer may be given to.
type secretName struct {
	// account is empty for a passphrase, which never leaves this machine.
	account string
	prompt  string
}

// passphraseOf uses ssh's own words, so that both transports share the answer.
func passphraseOf(file string) secretName {
	return secretName{prompt: "Enter passphrase for key '" + file + "': "}
}

// asksForPassword tells a lasting password from a code that is good only once.
func asksForPassword(prompt string) bool {
	prompt = strings.ToLower(strings.TrimSpace(prompt))
	for _, other := range []string{"one-time", "one time", "otp", "new password"} {
		if strings.Contains(prompt, other) {
			return false
		}
	}
	return strings.HasSuffix(prompt, "password:")
}

func newDesk() *promptQueue {
	return &promptQueue{turn: make(semaphore, 1), agreed: map[string]bool{}, secrets: map[secretName]string{}}
}

// loginPrompts is one login's dealings with the user. The login's deadline stands still while it waits.
type loginPrompts struct {
	desk     *promptQueue
	prompter Prompter
	clock    *deadline
	// given holds the secrets handed out so far, under the desk's mutex.
	// Being asked again for one means that it was wrong.
	given map[secretName]string
}

func (d *promptQueue) interview(prompter Prompter, clock *deadline) *loginPrompts {
	return &loginPrompts{desk: d, prompter: prompter, clock: clock, given: map[secretName]string{}}
}

// mayAnswer reports whether a server's question has a chance: there is a user, or a password on hand.
func (i *loginPrompts) mayAnswer(account string) bool {
	i.desk.mutex.Lock()
	defer i.desk.mutex.Unlock()
	for name := range i.desk.secrets {
		if name.account == account {
			return true
		}
	}
	return i.prompter != nil
}

// inTurn runs talk while no other login is asking.
func (i *loginPrompts) inTurn(ctx context.Context, talk func() error) error {
	if i.prompter == nil {
		return errUnattended
	}
	defer i.clock.pause()()
	if err := i.desk.turn.acquire(ctx); err != nil {
		return err
	}
	defer i.desk.turn.release()
	return talk()
}

// confirmOnce is for a question that names all it is about, and that several logins may come with together.
func (i *loginPrompts) confirmOnce(ctx context.Context, question string) (yes bool, err error) {
	err = i.inTurn(ctx, func() error {
		if yes = i.desk.agreed[question]; !yes {
			yes, err = i.prompter.Confirm(ctx, question)
			yes = yes && err == nil
			i.desk.agreed[question] = yes
		}
		return err
	})
	return yes, err
}

// ask is for an answer that is not to be remembered.
func (i *loginPrompts) ask(ctx context.Context, prompt string, echo bool) (answer string, err error) {
	err = i.inTurn(ctx, func() error {
		answer, err = i.prompter.Ask(ctx, prompt, echo)
		return err
	})
	return answer, err
}

// secret asks only for what is not remembered.
func (i *loginPrompts) secret(ctx context.Context, name secretName) (string, error) {
	answer, found := i.recall(name)
	if found {
		return answer, nil
	}
	err := i.inTurn(ctx, func() (err error) {
		if answer, found = i.recall(name); found { // given to another login meanwhile
			return nil
		}
		if answer, err = i.prompter.Ask(ctx, name.prompt, false); err == nil && answer != "" {
			i.desk.mutex.Lock()
			defer i.desk.mutex.Unlock()
			i.desk.secrets[name], i.given[name] = answer, answer
		}
		return err
	})
	return answer, err
}

func (i *loginPrompts) recall(name secretName) (string, bool) {
	i.desk.mutex.Lock()
	defer i.desk.mutex.Unlock()
	answer, found := i.desk.secrets[name]
	if !found || answer == i.given[name] {
		delete(i.desk.secrets, name)
		return "", false
	}
	i.given[name] = answer
	return answer, true
}

// forgetPasswords follows a refused login, so that a wrong password is not sent again and again.
func (i *loginPrompts) forgetPasswords() {
	i.desk.mutex.Lock()
	defer i.desk.mutex.Unlock()
	for name, answer := range i.given {
		if name.account != "" && i.desk.secrets[name] == answer {
			delete(i.desk.secrets, name)
		}
	}
}
