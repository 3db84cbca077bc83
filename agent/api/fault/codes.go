package fault

// Code names a kind of failure for scripts. Besides those below, the name of
// an errno, such as EACCES, is a code.
type Code string

// General codes.
const (
	CodeFailed    Code = "EOPENALICE" // no better code is known
	CodeUsage     Code = "EUSAGE"
	CodeCancelled Code = "ECANCELLED"
	CodeTimedOut  Code = "ETIMEDOUT"
)

// Codes of the registry.
const (
	CodeConfig             Code = "ESUPERVISORCONFIG"
	CodeConfigSchema       Code = "ESUPERVISORSCHEMA"
	CodeConfigLocked       Code = "ECONFIGLOCKED"
	CodeHomeMissing        Code = "ESTOREDHOMEMISSING"
	CodeHomeUnavailable    Code = "ESTOREDHOMEUNAVAILABLE"
	CodeMachineConfig      Code = "EMACHINECONFIG"
	CodeNewerMachineConfig Code = "ENEWERMACHINECONFIG"
	CodeProjectName        Code = "EPROJECTNAME"
	CodeProjectHome        Code = "EPROJECTHOME"
	CodeProjectConfig      Code = "EPROJECTCONFIG"
	CodePort               Code = "EPORT"
	CodeBoolean            Code = "EBOOLEAN"
	CodeRuntimeIdentity    Code = "ERUNTIMEIDENTITY"
)

// Codes of a Runtime's lifecycle.
const (
	CodeOwned           Code = "EOWNED"
	CodeEarlyExit       Code = "EEARLYEXIT"
	CodeStart           Code = "ESTART"
	CodeNoRuntime       Code = "ENORUNTIME"
	CodeTwoCopies       Code = "ETWOCOPIES"
	CodeNotIdle         Code = "ENOTIDLE"
	CodePortShared      Code = "EPORTSHARED"
	CodePortBusy        Code = "EADDRINUSE"
	CodeStopUnsupported Code = "ESTOPUNSUPPORTED"
	CodeActivation      Code = "EACTIVATION"
	CodeRetired         Code = "ERETIRED"
	CodeUnsafeLogPath   Code = "EUNSAFELOGPATH"
)

// Codes of a Guardian's control socket.
const (
	CodeIncompatible     Code = "EINCOMPATIBLE" // also an agent that speaks another protocol
	CodeInvalidResponse  Code = "EINVALIDRESPONSE"
	CodeResponseTooLarge Code = "ERESPONSETOOLARGE"
	CodeUnexpectedEnd    Code = "EUNEXPECTEDEND"
	CodeControl          Code = "ECONTROL"
)

// Codes of the way to a machine.
const (
	CodeMachineDisabled Code = "EMACHINEDISABLED"
	CodeSSHConfig       Code = "ESSHCONFIG"
	CodeSSHUnavailable  Code = "ESSHUNAVAILABLE"
	CodeSSHAuth         Code = "ESSHAUTH"
	CodeHostKeyUnknown  Code = "EHOSTKEYUNKNOWN"
	CodeHostKeyChanged  Code = "EHOSTKEYCHANGED" // or revoked
	CodeAgentMissing    Code = "EAGENTMISSING"   // none is there, and none may be uploaded
	CodeAgentBuild      Code = "EAGENTBUILD"     // the origin has none for that platform
	CodeAgentInstall    Code = "EAGENTINSTALL"
	CodeAgentStart      Code = "EAGENTSTART" // no agent answered, so nothing was done
	CodeLinkLost        Code = "ELINKLOST"   // an agent answered, and then the link broke
	CodeUnknownMethod   Code = "EUNKNOWNMETHOD"
)

// Codes of an operation.
const (
	CodeOperationConflict Code = "EOPERATIONCONFLICT" // its id was used for another request
	CodeOutcomeUnknown    Code = "EOUTCOMEUNKNOWN"
	CodeNoProjectNamed    Code = "ENOPROJECTNAMED" // down landed on an unused default project, and another runs
	CodeFleet             Code = "EFLEET"          // some targets of --all failed
)

// ExitStatus is 2 for a fault of usage or configuration, and 1 for any other.
func (c Code) ExitStatus() int {
	switch c {
	case CodeUsage, CodeMachineDisabled, CodeConfig, CodeConfigSchema, CodeHomeMissing, CodeHomeUnavailable:
		return 2
	default:
		return 1
	}
}
