# Writes input.csv and expected.json in the working directory.
suppressMessages({library(brglm2); library(clubSandwich); library(lme4); library(survival)})
set.seed(1)
id <- rep(1:40, sample(2:8, 40, TRUE)); n <- length(id)
shared <- function() rnorm(40)[id]
d <- data.frame(id, a = shared(), b = rnorm(n) + shared(), c = rnorm(n), w = runif(n, 0.5, 2))
eta <- 0.6 * d$a - 0.4 * d$b + shared() * (1 + d$b) / 2
d$y <- eta + shared() + rnorm(n)
d$yes <- rbinom(n, 1, plogis(2 * eta))
d$count <- rnbinom(n, size = 1, mu = exp(1 + eta))
d$time <- rexp(n, exp(eta)); d$week <- ceiling(4 * d$time); d$event <- rbinom(n, 1, 0.8)
d$trials <- sample(5:200, n, TRUE); d$successes <- rbinom(n, d$trials, plogis(eta))
write.csv(signif(d, 7), "input.csv", row.names = FALSE); d <- read.csv("input.csv")

errors <- function(covariance) unname(sqrt(diag(as.matrix(covariance))))
described <- function(fit, ...) list(coef = unname(coef(fit)), model = errors(vcov(fit)), ...)
strict <- glm.control(1e-13, 100)
by_subject <- function(fit) errors(vcovCR(fit, d$id, "CR3"))

firth <- function(rows, formula) {
  fit <- glm(formula, binomial, d[rows, ], method = "brglmFit", type = "AS_mean", epsilon = 1e-11, maxit = 1000)
  # HC2 for Firth's score, which adds h (1/2 - p) to each residual.
  x <- model.matrix(fit); h <- hatvalues(fit); p <- fitted(fit)
  meat <- crossprod(x * (fit$y - p + h * (0.5 - p)) / sqrt(1 - h))
  described(fit, robust = errors(vcov(fit) %*% meat %*% vcov(fit)))
}
logistic <- glm(yes ~ a + b + c, binomial, d, control = strict)
counts <- glm(count ~ a + b + c, poisson, d, control = strict)
shares <- glm(successes / trials ~ a + b + c, binomial, d, weights = trials, control = strict)
hc2 <- function(fit) {
  meat <- crossprod(model.matrix(fit) * fit$prior.weights * (fit$y - fitted(fit)) / sqrt(1 - hatvalues(fit)))
  errors(vcov(fit) %*% meat %*% vcov(fit))
}
mixed <- function(fit, ...) {
  variances <- as.data.frame(VarCorr(fit))$vcov
  list(coef = unname(fixef(fit)), ratio = variances[1] / variances[2], ...)
}
tight <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10))
plain <- lmer(y ~ a + b + c + (1 | id), d, control = tight)
cox <- function(formula) {
  fit <- coxph(formula, d, model = TRUE)
  left_out <- sapply(1:40, function(g) coef(coxph(formula, d[d$id != g, ])) - coef(fit))
  described(fit,
    robust = errors(coxph(formula, d, robust = TRUE)$var),
    cluster = errors(coxph(formula, d, cluster = id)$var),
    jackknife = unname(sqrt(rowSums(left_out^2)))
  )
}
tied <- coxph(Surv(week, event) ~ a + b + c, d, weights = w, model = TRUE)

packages <- c("brglm2", "clubSandwich", "lme4", "survival")
jsonlite::write_json(list(
  versions = c(R = as.character(getRversion()), sapply(packages, function(p) as.character(packageVersion(p)), simplify = FALSE)),
  firth = firth(1:50, yes ~ a + b + c),
  firth_separated = firth(1:50, I(c > 0) ~ a + b + c),
  logistic = described(logistic, subjects = by_subject(logistic)),
  poisson = described(counts, robust = hc2(counts), subjects = by_subject(counts)),
  shares = described(shares, robust = hc2(shares), deviance = deviance(shares)),
  mixed = mixed(plain, subjects = by_subject(plain)),
  mixed_weighted = mixed(lmer(y ~ a + b + c + (1 | id), d, weights = w / mean(w), control = tight)),
  cox = cox(Surv(time, event) ~ a + b + c),
  cox_tied = cox(Surv(week, event) ~ a + b + c),
  cox_weighted = list(
    coef = unname(coef(tied)), martingale = unname(residuals(tied)),
    score = unname(residuals(tied, "score")[, 1]), deviance = -2 * tied$loglik[2]
  )
), "expected.json", digits = 10, auto_unbox = TRUE)
