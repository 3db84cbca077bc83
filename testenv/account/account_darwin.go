package account

func setThreadUID(int) { panic("Other ends the test on macOS") }
