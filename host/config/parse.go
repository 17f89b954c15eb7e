package config

// Parse reads data as Load would if it were the file at path, so that a program can check
// a configuration before it writes one. It opens no file, and leaves Host.Protected empty.
func Parse(path string, data []byte) (*File, error) {
	f, err := Load("")
	if err == nil {
		err = newDecoder(path).decode(data, f)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}
