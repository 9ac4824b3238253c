// Package browser tests the console in Chromium, which must be on PATH. It is a
// module of its own so that turngate's users do not depend on a browser driver.
package browser
