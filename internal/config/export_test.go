package config

// Malformed returns why text cannot be read as the setting of that name, whatever the others are.
func Malformed(name, text string) error {
	for _, s := range readAll(Environment{"WEIR_ROUTES": "name", name: text}, nil).sections() {
		for _, v := range s.values {
			if v.Name == name {
				return v.malformed
			}
		}
	}
	panic("no setting is called " + name)
}
