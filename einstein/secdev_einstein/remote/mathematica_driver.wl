(* Runs one script, on Wolfram's kernel or on Mathics3. Both exit with 0 even if it fails,
   so this writes status files at its start and end. The run's variables are prepended.
   Names are fully qualified, so that the script finds Global` empty. *)

secdev`writeStatus[secdev`name_, secdev`text_] := With[
  {secdev`stream = OpenWrite[secdev`statusDirectory <> "/" <> secdev`name]},
  WriteString[secdev`stream, secdev`text];
  Close[secdev`stream]
]

secdev`printLine[secdev`text_] := WriteString["stdout", secdev`text,
  If[StringQ[secdev`text] && StringMatchQ[secdev`text, ___ ~~ "\n"], "", "\n"]]

secdev`printValue[Null] := Null
secdev`printValue[secdev`value_] := secdev`printLine[Which[
  secdev`format =!= "", ExportString[secdev`value, secdev`format],
  StringQ[secdev`value], secdev`value,
  MemberQ[$OutputForms, Head[secdev`value]], ToString[secdev`value],
  True, ToString[secdev`value, InputForm]
]]

secdev`runScript["none"] := Get[secdev`script]
secdev`runScript["last"] := secdev`printValue[Get[secdev`script]]
secdev`runScript["all"] := With[{secdev`stream = OpenRead[secdev`script]},
  While[(secdev`next = Read[secdev`stream, Expression]) =!= EndOfFile, secdev`printValue[secdev`next]]
]

Quiet[
  Unprotect[$ScriptCommandLine];
  $ScriptCommandLine = secdev`arguments;
  (* Distinguishes the script's Exit[0] from an unexpected exit. Mathics3 has no $Epilog. *)
  System`$Epilog := If[secdev`ending === "stopped", secdev`recordExit[]];
  Unprotect[Exit, Quit];
  secdev`recordExit[] := (secdev`writeStatus["end", "exited"]; False);
  HoldPattern[Exit[]] := Null /; secdev`recordExit[];
  HoldPattern[Exit[0]] := Null /; secdev`recordExit[];
  HoldPattern[Quit[]] := Null /; secdev`recordExit[];
  HoldPattern[Quit[0]] := Null /; secdev`recordExit[];
  $CharacterEncoding = "UTF-8";
  System`$Messages = Streams["stderr"];
  SetOptions[#, PageWidth -> Infinity] & /@ Join[Streams["stdout"], Streams["stderr"]];
]

secdev`writeStatus["start", ""]
secdev`ending = "stopped"

(* Wolfram's Catch takes either the throws with a tag or those without. *)
CheckAbort[
  secdev`thrown = Catch[Catch[secdev`runScript[secdev`print]; secdev`ending = "finished"], _];
  If[secdev`ending =!= "finished",
    secdev`ending = "thrown " <> ToString[secdev`thrown, InputForm]],
  secdev`ending = "aborted"
]

secdev`writeStatus["end", secdev`ending]
