package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/klms-voice/klms/server/web"
)

// The handler is usually a server.Config's Page. It also serves the ES module to a page of your own.
func ExampleHandler() {
	response := httptest.NewRecorder()
	web.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/assets/klms/call.js", nil))
	fmt.Println(response.Result().Status)
	// Output: 200 OK
}
