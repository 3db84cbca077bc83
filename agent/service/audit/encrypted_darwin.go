package audit

// loginEncryption is always "", since FileVault holds back the whole boot, and not one directory.
func loginEncryption(string) string { return "" }
