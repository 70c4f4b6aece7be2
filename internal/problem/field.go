package problem

// InField says that the value of a field, named as in JSON, cannot be used.
func InField(field, format string, args ...any) *Error {
	return New(Invalid, format, args...).WithField(field)
}
