"""Reference implementations of the exact learner, which share no code with it."""

from itertools import pairwise, product

import numpy as np
from scipy.special import betaln, logsumexp


def sample_stream(seed, trials, change_probability, phi=6, theta=3, items=(3, 1), channels=2, evidence=1):
    """Return activity sums, item counts and true rates. Each item has `evidence` observations."""
    generator = np.random.default_rng(seed)
    is_change = generator.random(trials) < change_probability
    run_start = np.maximum.accumulate(np.where(is_change, np.arange(trials), 0))
    rates = generator.beta([[theta], [phi]], [[phi], [theta]], (trials, 2, channels))[run_start]
    item_counts = np.tile(items, (trials, 1))
    activity_sums = generator.binomial(evidence * item_counts[..., None], rates) / evidence
    return activity_sums, item_counts.astype(float), rates


def enumerate_change_patterns(spike_counts, observation_counts, phi, theta, change_probability):
    """Sum over every pattern of changes, with the rates integrated out.

    Returns:
        The log marginal likelihood, the posterior over the start of the last run, and the mean and the
        variance of the rates on the next trial.
    """
    prior_alpha = np.broadcast_to([[theta], [phi]], spike_counts[0].shape)
    prior_beta = prior_alpha[::-1]
    failure_counts = observation_counts[..., None] - spike_counts
    trial_count = len(spike_counts)
    log_joints = []
    last_starts = []
    components = []
    for changes in product([False, True], repeat=trial_count - 1):
        boundaries = [0, *(np.flatnonzero(changes) + 1), trial_count]
        log_joint = np.log(np.where(changes, change_probability, 1 - change_probability)).sum()
        for start, end in pairwise(boundaries):
            alpha = prior_alpha + spike_counts[start:end].sum(0)
            beta = prior_beta + failure_counts[start:end].sum(0)
            log_joint += (betaln(alpha, beta) - betaln(prior_alpha, prior_beta)).sum()
        log_joints.append(log_joint)
        last_starts.append(boundaries[-2])
        components.append((alpha, beta))
    log_marginal = logsumexp(log_joints)
    posterior = np.exp(np.array(log_joints) - log_marginal)

    weights = np.append((1 - change_probability) * posterior, change_probability)
    alpha, beta = np.swapaxes([*components, (prior_alpha, prior_beta)], 0, 1)
    mean = np.tensordot(weights, alpha / (alpha + beta), 1)
    second_moment = np.tensordot(weights, alpha * (alpha + 1) / (alpha + beta) / (alpha + beta + 1), 1)
    return log_marginal, np.bincount(last_starts, posterior), mean, second_moment - mean**2


def compute_unpruned_rates(spike_counts, observation_counts, phi, theta, change_probability):
    """Return the rates before each trial, from a mixture with one component for every earlier trial."""
    prior_alpha = np.broadcast_to([[[theta], [phi]]], spike_counts[:1].shape)
    prior_beta = prior_alpha[:, ::-1]
    prior_log_beta = betaln(prior_alpha, prior_beta).sum((1, 2))
    alpha = prior_alpha
    beta = prior_beta
    log_beta = prior_log_beta
    log_weights = np.zeros(1)
    rates = []
    for spikes, observations in zip(spike_counts, observation_counts, strict=True):
        rates.append(np.tensordot(np.exp(log_weights), alpha / (alpha + beta), 1))
        alpha = alpha + spikes
        beta = beta + observations[:, None] - spikes
        updated_log_beta = betaln(alpha, beta).sum((1, 2))
        log_weights = log_weights + updated_log_beta - log_beta
        log_weights += np.log1p(-change_probability) - np.logaddexp.reduce(log_weights)

        log_weights = np.append(log_weights, np.log(change_probability))
        log_beta = np.append(updated_log_beta, prior_log_beta)
        alpha = np.vstack([alpha, prior_alpha])
        beta = np.vstack([beta, prior_beta])
    return np.array(rates)
