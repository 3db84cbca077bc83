package testuser

// ConfigDir is the Supervisor root, to be appended to a user's home.
const ConfigDir = "/.config/openalice"
