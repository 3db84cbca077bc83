package hostkey

import "alicectl/agent/api/fault"

// Unknown is the error for a key that nothing vouches for. The fingerprint may be empty.
func Unknown(name, fingerprint string) *fault.Error {
	if fingerprint != "" {
		fingerprint = " (" + fingerprint + ")"
	}
	return fault.Errorf(fault.CodeHostKeyUnknown, "the host key of %s is not known%s", name, fingerprint).
		WithHint("check the fingerprint with the machine's owner, then accept it on a terminal or add the key to known_hosts")
}

// Changed is the error for a key that the line at location contradicts.
func Changed(name, fingerprint, location string) *fault.Error {
	return fault.Errorf(fault.CodeHostKeyChanged, "the host key of %s has changed: it is now %s, and %s has another",
		name, fingerprint, location).
		WithHint("someone may be intercepting the connection; remove that line only if you know that the machine's key was replaced")
}

// Revoked is the error for a key that the line at location revokes.
func Revoked(name, location string) *fault.Error {
	return fault.Errorf(fault.CodeHostKeyChanged, "the host key of %s is revoked by %s", name, location).
		WithHint("the key may have been stolen; give the machine a new host key")
}

func unreadable(cause error) *fault.Error {
	return fault.Errorf(fault.CodeSSHConfig, "the known host keys cannot be read: %w", cause).
		WithHint("make the file readable; without it a changed host key cannot be detected")
}
