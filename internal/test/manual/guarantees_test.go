package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

// heldBy has, for the opening words of each guarantee in docs/security.md, the tests that hold it.
var heldBy = map[string][]string{
	"Every call passes one gate": {
		"TestPreToolUseVerdictsOnEveryPath",
		"TestEachCallOfAProgramPassesTheGate",
		"TestResourcesAndPromptsPassTheGate",
		"TestACallAndItsDryRunAgree",
		"TestADryRunCanBeThatOfAClientInAnotherFolder",
		"TestNoVerdictChangesUnderAnAlias",
		"TestARuleHoldsUnderAnAliasAndForEitherSpellingOfAValue",
		"TestARenameThatAHookWouldMissIsRefused",
		"TestGateAndToolReadTheSameTypes",
		"TestBadLinesFailAlone",
		"TestConform",
	},
	"A folder rule holds": {
		"TestNoSpellingOfAPathGetsPastTheGate",
		"TestARelativePathIsReadAgainstTheClientsRoots",
		"TestCommandLinesAreReadAsAShellWouldReadThem",
		"TestWhatCannotBeJudgedIsAnError",
		"TestPreToolUseVerdictsOnEveryPath",
		"TestAfterCallHooksFailClosed",
		"TestRules",
		"TestALoopEndsAtTheTimeLimit",
	},
	"A saved change governs": {
		"TestEveryWriteGovernsTheNextCall",
		"TestAHomeThatIsSwappedGovernsTheNextCall",
		"TestNoDamageToAPolicyFileLetsADeniedCallRun",
		"TestOnlyANewHomeIsSeeded",
	},
	"On a fresh home, a model cannot": {
		"TestModelNeedsAYesToChangeAFreshHome",
		"TestTheHomeIsGuardedFromTheFilesystemServer",
		"TestNoAnswerLiftsTheGuardOfTheHome",
		"TestModernApprovalCoversExactlyOneCall",
		"TestApprovalIsCheckedAgain",
		"TestWhatAnAnswerCovers",
		"TestLinkTakesNoAnswerFromOutside",
	},
	"A server cannot quietly reword": {
		"TestChangedToolsAwaitReview",
		"TestRewordedInstructionsAndPromptsAreHeld",
		"TestInstallingFromAServerJSON",
		"TestABundleFromTheRegistry",
		"TestAModelFindsAServerAndAPersonAddsIt",
	},
	"Your tokens stay out": {
		"TestConfiguredTokensStayIn",
		"TestWhatIsKnownDoesNotDependOnWhatHasRun",
		"TestATokenThatAServerRepeatsIsNeitherPinnedNorCached",
		"TestOrdinaryValuesAreNoTokens",
		"TestNoSecretReachesAModelOrTheLog",
		"TestSecretsAmongArgumentsReachNeitherAModelNorAPack",
		"TestNoSecretIsStored",
		"TestADamagedHistoryFailsNoCall",
	},
	"A call that may have run": {
		"TestCrashRestartsAndBacksOff",
		"TestRemoteStreamIsResumedAndTheCallNotRepeated",
		"TestNoProcessOutlivesItsGateway",
		"TestAHookEndsWithAKilledGateway",
		"TestKilledHostFailsItsCallsOnceAndIsReplaced",
	},
	"Without a token": {
		"TestAnotherOSUserNeedsAToken",
		"TestOnlyAnAdminManages",
		"TestLinkIgnoresASocketThatOthersCouldHaveMade",
	},
	"Clients of a shared server": {
		"TestSharedQuestionsAreNeverGuessed",
		"TestSharedProgressCancellationAndSubscriptionsAreEachClientsOwn",
		"TestClientsWithOtherRootsDoNotShareAServerThatAsksForThem",
		"TestTokensOfWhoeverStartedASharedServerStayIn",
	},
	"A server in place": {
		"TestAWrappedServersWireIsItsOwn",
		"TestThePolicyHoldsInPlace",
		"TestOneRunOfAClientIsOneSession",
		"TestWhatASandboxGrantsAndWithholds",
		"TestASandboxThatCannotHoldStartsNothing",
		"TestAFaultySandboxNeverSetsAServerFree",
		"TestAModelCannotShedASandbox",
	},
}

func TestEveryGuaranteeIsHeldByTestsThatExist(t *testing.T) {
	t.Parallel()
	var tests strings.Builder
	for _, folder := range []string{"app", "gateway", "hooks", "internal"} {
		err := filepath.WalkDir(harness.Source(folder), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, "_test.go") {
				source, _ := os.ReadFile(path)
				tests.Write(source)
			}
			return err
		})
		must(t, err)
	}
	_, section, _ := strings.Cut(read(t, harness.Source("docs/security.md")), "## What it guarantees")
	section, _, _ = strings.Cut(section, "\n## ")
	harness.Equal(t, strings.Count(section, "\n- "), len(heldBy))
	for guarantee, names := range heldBy {
		harness.Contains(t, section, "\n- "+guarantee)
		for _, name := range names {
			if !strings.Contains(tests.String(), "func "+name+"(") {
				t.Errorf("there is no %s", name)
			}
		}
	}
}
