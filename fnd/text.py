"""What a word is, in any script."""

# Patterns for the `regex` package and for Arrow's RE2. Vowel signs are marks (\p{M}), which `\w` in `re`
# leaves out, and joiners stand inside Persian and Indic words.
WORD = "[\\p{L}\\p{N}][\\p{L}\\p{M}\\p{N}\u200c\u200d]*"
HAN = r"\p{Han}"
