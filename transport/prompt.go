package transport

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
)

// errUnattended is the answer to a question when there is nobody to ask.
var errUnattended = errors.New("nobody can be asked")

// promptQueue lets a Dialer's logins ask the user one question at a time, and remembers the secrets that were given.
type promptQueue struct {
	turn semaphore
	// agreed holds the questions that the user has said yes to. It is guarded by turn.
	agreed map[string]bool
	// asked counts the turns that logins have taken.
	asked atomic.Int64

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

func newPromptQueue() *promptQueue {
	return &promptQueue{turn: make(semaphore, 1), agreed: map[string]bool{}, secrets: map[secretName]string{}}
}

// remembered counts the passphrases, and the account's passwords, that need not be asked for again.
func (q *promptQueue) remembered(account string) (count int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for name := range q.secrets {
		if name.account == "" || name.account == account {
			count++
		}
	}
	return count
}

// loginPrompts asks the user on behalf of one login. The login's deadline is paused while it waits.
type loginPrompts struct {
	queue    *promptQueue
	prompter Prompter
	clock    *deadline
	// given holds the secrets that this login has used, and is guarded by the queue's mutex. Being asked again for one means
	// that it was wrong.
	given map[secretName]string
}

func (q *promptQueue) forLogin(prompter Prompter, clock *deadline) *loginPrompts {
	return &loginPrompts{queue: q, prompter: prompter, clock: clock, given: map[secretName]string{}}
}

// mayAnswer reports whether a server's question could be answered, by the user or with a remembered password.
func (p *loginPrompts) mayAnswer(account string) bool {
	p.queue.mutex.Lock()
	defer p.queue.mutex.Unlock()
	for name := range p.queue.secrets {
		if name.account == account {
			return true
		}
	}
	return p.prompter != nil
}

// inTurn runs ask while no other login is asking.
func (p *loginPrompts) inTurn(ctx context.Context, ask func() error) error {
	if p.prompter == nil {
		return errUnattended
	}
	defer p.clock.pause()()
	if err := p.queue.turn.acquire(ctx); err != nil {
		return err
	}
	defer p.queue.turn.release()
	p.queue.asked.Add(1)
	return ask()
}

// confirmOnce remembers a yes, so that several logins with the same question ask it only once.
func (p *loginPrompts) confirmOnce(ctx context.Context, question string) (yes bool, err error) {
	err = p.inTurn(ctx, func() error {
		if yes = p.queue.agreed[question]; !yes {
			yes, err = p.prompter.Confirm(ctx, question)
			yes = yes && err == nil
			p.queue.agreed[question] = yes
		}
		return err
	})
	return yes, err
}

// ask is for an answer that is not to be remembered.
func (p *loginPrompts) ask(ctx context.Context, prompt string, echo bool) (answer string, err error) {
	err = p.inTurn(ctx, func() error {
		answer, err = p.prompter.Ask(ctx, prompt, echo)
		return err
	})
	return answer, err
}

// secret asks only for what is not remembered.
func (p *loginPrompts) secret(ctx context.Context, name secretName) (string, error) {
	answer, found := p.recall(name)
	if found {
		return answer, nil
	}
	err := p.inTurn(ctx, func() (err error) {
		if answer, found = p.recall(name); found { // given to another login meanwhile
			return nil
		}
		if answer, err = p.prompter.Ask(ctx, name.prompt, false); err == nil && answer != "" {
			p.queue.mutex.Lock()
			defer p.queue.mutex.Unlock()
			p.queue.secrets[name], p.given[name] = answer, answer
		}
		return err
	})
	return answer, err
}

func (p *loginPrompts) recall(name secretName) (string, bool) {
	p.queue.mutex.Lock()
	defer p.queue.mutex.Unlock()
	answer, found := p.queue.secrets[name]
	if !found || answer == p.given[name] {
		delete(p.queue.secrets, name)
		return "", false
	}
	p.given[name] = answer
	return answer, true
}

// forgetPasswords follows a refused login, so that a wrong password is not sent again and again.
func (p *loginPrompts) forgetPasswords() {
	p.queue.mutex.Lock()
	defer p.queue.mutex.Unlock()
	for name, answer := range p.given {
		if name.account != "" && p.queue.secrets[name] == answer {
			delete(p.queue.secrets, name)
		}
	}
}
