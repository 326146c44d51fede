# Writes the made-up trials and afex's figures for them, beside this file: Rscript afex.R
# The figures here are from afex 1.2-1.
suppressMessages(library(afex))
set.seed(1)

people <- data.frame(
  person = sprintf("p%02d", 1:15),
  G = rep(c("adaptive", "yoked", "fixed"), c(7, 4, 4)),
  H = c("x", "y", "x", "y", "x", "x", "x", "x", "y", "y", "y", "x", "y", "x", "y"),
  level = rnorm(15), slope = rnorm(15)
)
cells <- expand.grid(A = c("a1", "a2"), B = c("b1", "b2"), C = c("c1", "c2", "c3"))
trials <- merge(people, cells)
# People differ in one contrast of C alone, which breaks sphericity.
trials$value <- with(trials, round(
  level + 0.5 * (A == "a2") * (G == "yoked") + (0.6 + slope) * (C == "c3") + rnorm(nrow(trials)), 2
))
trials <- trials[c("person", "G", "H", "A", "B", "C", "value")]
write.csv(trials, "trials.csv", row.names = FALSE, quote = FALSE)

designs <- list(
  list(within = c("A", "B")),
  list(within = "C"),
  list(within = "C", between = "G"),
  list(between = "G"),
  list(between = c("G", "H")),
  list(within = c("A", "B", "C"), between = c("G", "H"))
)
figures <- lapply(designs, function(design) {
  fit <- suppressMessages(aov_ez(
    "person", "value", trials, within = design$within, between = design$between,
    fun_aggregate = mean
  ))
  table <- fit$anova_table
  data.frame(
    within = paste(design$within, collapse = " "), between = paste(design$between, collapse = " "),
    effect = rownames(table),
    signif(data.frame(
      F = table$F, df1 = table$`num Df`, df2 = table$`den Df`, p = table$`Pr(>F)`,
      ges = table$ges, mse = table$MSE
    ), 9)
  )
})
write.csv(do.call(rbind, figures), "afex.csv", row.names = FALSE, quote = FALSE)
