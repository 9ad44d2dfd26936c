"""Reading Kueue's controller log, its Events and watch streams into a History."""
