package repo

import "github.com/shellhost/shellhost/host/internal/lazy"

// plainSettings matches a configuration as git writes it, if all its keys are those of a sparse checkout,
// a bare repository or an identity. It takes no escapes, so that git cannot read the text another way.
var plainSettings = lazy.Regexp(`(?i)\A((\[(core|index|user)\]` +
	`|\t(sparse|sparseCheckout|sparseCheckoutCone) = (true|false)` +
	`|\tbare = true` +
	`|\t(name|email) = [^\\\x00-\x1f]*)\n)+\z`)

// runsNothing reports whether a file of git's settings is certain to name no program and no path.
func runsNothing(text string) bool { return plainSettings().MatchString(text) }
