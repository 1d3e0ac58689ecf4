/* Carries out the policy's orders for batches of uprobes, and reports what becomes of them. */
#pragma once

#include "analysis/sharing.h"
#include "policy/policy.h"
#include "probe/bpf_session.h"

struct uprobe_sampler;

struct uprobe_sampler *uprobe_sampler_create(struct bpf_session *bpf, const struct process *process,
                                             const module_vec *modules, struct sharing *sharing);
/* Withdraw first. */
void uprobe_sampler_destroy(struct uprobe_sampler *sampler);

/* The result's times are only those of other threads. */
struct result uprobe_sampler_execute(struct uprobe_sampler *sampler, const struct order *order);
void uprobe_sampler_report(struct uprobe_sampler *sampler, struct policy *policy);
/* Takes every probe out, waits for that, and reports it. */
void uprobe_sampler_withdraw(struct uprobe_sampler *sampler, struct policy *policy);
