package home

import "os"

// AnswersFile is written anew whenever the user takes back the answers that they gave for a whole session.
const AnswersFile = "run/answers"

// AnswersMark changes at each such time. An answer holds only under the mark that it was given under.
func (h *Home) AnswersMark() string {
	mark, _ := os.ReadFile(h.Path(AnswersFile)) // there is none before the first time
	return string(mark)
}
