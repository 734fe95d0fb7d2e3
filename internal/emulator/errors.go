package emulator

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
)

// apiError is Google's error body. The texts in this file are the service's own where on record.
type apiError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Status  string `json:"status"`
	Details []any  `json:"details,omitempty"`
}

var statusNames = map[int]string{
	400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 409: "ALREADY_EXISTS",
	429: "RESOURCE_EXHAUSTED", 501: "UNIMPLEMENTED", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED",
}

func failure(code int, format string, args ...any) *apiError {
	status, known := statusNames[code]
	if !known {
		status = "INTERNAL"
	}
	return &apiError{Code: code, Status: status, Message: fmt.Sprintf(format, args...)}
}

// traceMark is the random "(hex): " that starts most messages and each of their causes.
func traceMark() string { return "(" + strconv.FormatUint(rand.Uint64(), 16) + "): " }

func marked(code int, format string, args ...any) *apiError {
	return failure(code, traceMark()+format, args...)
}

func failedPrecondition(format string, args ...any) *apiError {
	err := marked(http.StatusBadRequest, format, args...)
	err.Status = "FAILED_PRECONDITION"
	return err
}

func modificationFailed(format string, args ...any) *apiError {
	return failedPrecondition("Workflow modification failed. Causes: "+traceMark()+format, args...)
}

func creationFailed(code int, format string, args ...any) *apiError {
	return marked(code, "The workflow could not be created. Causes: "+traceMark()+format, args...)
}

func jobNotFound(id string) *apiError {
	return marked(http.StatusNotFound, "Information about job %[1]s could not be found in our system. "+
		"Please double check that the API being used is projects.locations.jobs.get "+
		"(https://cloud.google.com/dataflow/docs/reference/rest/v1b3/projects.locations.jobs/get). "+
		"If the API being used is projects.locations.jobs.get, please double check the id (%[1]s) is correct. "+
		"If it is please contact customer support.", id)
}

func nameTakenText(name string) string {
	return "There is already an active job named " + name +
		". If you want to submit a second job, try again by setting a different name."
}

func invalidValue(field, typeName, value string) *apiError {
	err := failure(http.StatusBadRequest, "Invalid value at '%s' (%s), %q", field, typeName, value)
	err.Details = []any{map[string]any{
		"@type":           "type.googleapis.com/google.rpc.BadRequest",
		"fieldViolations": []any{map[string]string{"field": field, "description": err.Message}},
	}}
	return err
}

type parameterViolation struct {
	Parameter   string `json:"parameter"`
	Description string `json:"description"`
}

func invalidParameters(violations []parameterViolation) *apiError {
	err := failure(http.StatusBadRequest, "The template parameters are invalid.")
	err.Details = []any{map[string]any{
		"@type":               "type.googleapis.com/google.dataflow.v1beta3.InvalidTemplateParameters",
		"parameterViolations": violations,
	}}
	return err
}

func rateLimited(call Call) *apiError {
	return failure(http.StatusTooManyRequests, "Quota exceeded for quota metric '%[1]s requests' and limit "+
		"'%[1]s requests per minute per user' of service 'dataflow.googleapis.com'.", call)
}
