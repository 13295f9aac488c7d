# The default flaw classes. A corpus replaces them with a `flaws:` mapping of its own.
leakage: Information from the test data or the outcome reaches the fitting or the features.
multiple-testing: Many comparisons were made, and significance is claimed with no correction.
false-novelty: Something that is already known is presented as new.
citation-misuse: A source is cited for something that it does not say.
irreproducibility: The result rests on steps, data or settings that nobody could repeat.
circular-design: The conclusion is built into the selection, the definition or the measure.
overclaimed-scope: The conclusion reaches beyond the conditions that were studied.
