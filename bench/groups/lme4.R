# One maximum-likelihood fit: lme4.R PROBLEM DATA.csv. Prints its CPU time as JSON.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2])
time <- system.time(switch(arguments[1],
  # The default, Laplace's method, is 2.4 out in this log-likelihood.
  "toenail" = glmer(severe ~ terbinafine * months + (1 | patient), data, binomial, nAGQ = 25),
  "course-ratings" = lmer(rating ~ (1 | student) + (1 | lecturer), data, REML = FALSE),
  "counts-1000" = ,
  "counts-10000" = glmer(y ~ x + (1 | site), data, poisson),
  stop("no such problem")
))
cat(sprintf('{"seconds": %f}\n', time[["user.self"]] + time[["sys.self"]]))
