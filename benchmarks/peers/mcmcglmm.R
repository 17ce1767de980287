# Write the variances' draws and print the CPU seconds: Rscript mcmcglmm.R RATINGS DRAWS
arguments <- commandArgs(trailingOnly = TRUE)
ratings <- read.csv(arguments[1], colClasses = "factor")
expanded <- list(V = 1, nu = 3, alpha.mu = 0, alpha.V = 2.5^2) # half-t(3, 0, 2.5) on the SD
set.seed(1)
suppressMessages(library(MCMCglmm))
time <- system.time(
  fit <- MCMCglmm(
    stage ~ 1,
    random = ~ patient + item + rater + item:rater, family = "threshold", data = ratings,
    prior = list(R = list(V = 1, fix = 1), G = setNames(rep(list(expanded), 4), paste0("G", 1:4))),
    nitt = 23000, burnin = 3000, thin = 5, verbose = FALSE
  )
)
write.csv(fit$VCV[, 1:4], arguments[2], row.names = FALSE)
cat(time[["user.self"]] + time[["sys.self"]])
