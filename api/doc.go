// Package api is turngate's operations as JSON: the request and the answer of each, the problem document
// that reports an error, and a client. HTTP, the NATS service, MCP and the command line all use these.
//
// An [Op] is called through a [Caller], such as that of a [Client]:
//
//	doc, err := api.Get.Do(ctx, client.Call, api.GetRequest{Target: api.Target{Path: "plan.md"}})
//
// An error that the server reports is a [*Problem]. Nothing here carries an operation out.
package api
