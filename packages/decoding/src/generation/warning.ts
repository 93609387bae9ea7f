export interface GenerateWarning {
  readonly code:
    | "SOURCE_CUT"
    | "SOURCE_UNREADABLE"
    | "OUTPUT_CUT"
    | "THINKING_CUT"
    | "OUT_OF_TIME"
    | "OUTPUT_UNKNOWN_TOKEN"
    | "NARROW_BEAM"
    | "PHRASE_NOT_MET"
    | "PHRASE_DROPPED"
    | "PHRASE_MISFIT"
    | "LENGTH_NOT_MET"
    | "SHAPE_CLOSED_EARLY"
    | "SPAN_MISPLACED"
    | "NOT_TRANSLATED"
    | "LABEL_MISSED"
    | "UNSUPPORTED_SENTENCE";
  readonly message: string;
}
