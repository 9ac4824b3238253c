package diff

// stride is how many bytes are compared at once, which the processor does far faster than one by one.
const stride = 256

// SharedStart returns how many bytes two texts begin with alike.
func SharedStart(a, b string) (n int) {
	most := min(len(a), len(b))
	for n+stride <= most && a[n:n+stride] == b[n:n+stride] {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

// SharedEnd returns how many bytes two texts end with alike.
func SharedEnd(a, b string) int {
	most := min(len(a), len(b))
	a, b = a[len(a)-most:], b[len(b)-most:]
	start := most
	for start >= stride && a[start-stride:start] == b[start-stride:start] {
		start -= stride
	}
	for start > 0 && a[start-1] == b[start-1] {
		start--
	}
	return most - start
}
