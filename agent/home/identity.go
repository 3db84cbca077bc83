package home

import "alicectl/agent/api"

// Identity is the project that a Runtime was told it serves when it was started.
func Identity(getenv func(string) string) api.Identity {
	return api.Identity{
		ID:          getenv("OPENALICE_PROJECT_ID"),
		Key:         getenv("OPENALICE_PROJECT_KEY"),
		DisplayName: getenv("OPENALICE_PROJECT_NAME"),
		Home:        getenv("OPENALICE_HOME"),
	}
}
