package roots

import (
	"crypto/x509"
	"encoding/json"
	"net/http"
	"runtime"
)

func Handler(w http.ResponseWriter, r *http.Request) {
	pool, _ := x509.SystemCertPool()
	json.NewEncoder(w).Encode(map[string]any{"os": runtime.GOOS, "roots": len(pool.Subjects())})
}
