(* Checks the textbook series of the period against the integral behind the closed formula,
   and tabulates both. The period is in units of that of small swings. *)

textbook = 1 + a^2/16 + 11 a^4/3072;
closed = 2/Pi EllipticK[Sin[a/2]^2];

(* The integrand 1/Sqrt[1 - Sin[a/2]^2 Sin[u]^2], expanded and integrated term by term. *)
term[n_] := Binomial[2 n, n]/4^n Sin[a/2]^(2 n) Integrate[Sin[u]^(2 n), {u, 0, Pi/2}];
expansion = 1 + 2/Pi (term[1] + term[2]);
derived = 1 + Total[Table[Simplify[D[expansion, {a, n}] /. a -> 0] a^n/n!, {n, 1, 4}]];

Print["Derived: ", InputForm[derived]];
If[Expand[derived - textbook] =!= 0, Print["The textbook series differs."]; Exit[1]];

If[!DirectoryQ["data/pendulum"], CreateDirectory["data/pendulum"]];
(* As text, since Mathics3 rounds a CSV file's numbers to six digits. *)
digits[x_] := ToString[N[x], InputForm];
row[degrees_] := StringRiffle[digits /@ ({degrees, closed, derived} /. a -> N[degrees Pi/180]), ","];
Export["data/pendulum/formula.csv", StringRiffle[row /@ Range[0, 175, 5], "\n"], "Text"];
Export["draft/series.tex", ToString[TeXForm[derived /. a -> \[Theta]]], "Text"];
