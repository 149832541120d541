"""What a job is doing: its history, progress bars, log lines and web page."""
