"""
What becomes of each stored field in a private report. A field that is not listed here is dropped.

A test fails until every field that a report can store is listed, so that none is shared unawares.
"""

from typing import NamedTuple


class Fields(NamedTuple):
    """The names of one class's own fields, apart by spaces."""

    # Names, settings, totals over five rows or more, and results of other classes listed here.
    kept: str = ""
    rows: str = ""  # of single rows: set back to the default, which must be empty
    text: str = ""  # may quote a row's id, its values or a rare level: those are taken out
    extremes: str = ""  # one row's figure, such as a largest move: rounded up to two digits
    rebuilt: str = ""  # by a step of their own in this package


FIELDS = {
    "Audit": Fields(
        kept="title description about outputs checks testing fit_basis outcomes retrains "
        "differences declared followers learner alarms dependence",
        rows="columns wild_rows row_ids gaps common_points rare_levels",
        text="skipped lineup_failures notes remarks unreliable",
        rebuilt="segments",
    ),
    "About": Fields(
        kept="model model_hash data_hash total_rows pool_rows computed_rows feature_names path "
        "versions is_function has_target weights_hash weights_column fitted_hash model_file_hash "
        "probability_floor model_version unread_name_hashes",
        rebuilt="parameters column_hashes settings",
    ),
    "OutputResult": Fields(
        kept="output features prediction_mean prediction_sd range_is_of_target additive_share "
        "unswept fit pairs pair_estimates lineups additive_scale missed measurements blank_flips",
        rows="predictions other_predictions target profiles extremes crossings with_gaps witnesses",
        rebuilt="response_range observed segments",
    ),
    "Output": Fields(kept="label scale is_class subject shift caption"),
    "AdditiveScale": Fields(kept="words setting"),
    # Curves
    "Axis": Fields(
        kept="name kind missing_share left_out_share zone given ordered",
        rebuilt="grid positions shares levels histogram private",
    ),
    "Curves": Fields(
        kept="scale smooth chosen_smoothing",
        rows="weights",
        extremes="noise",
        rebuilt="axis rows ice missing summary",
    ),
    "LevelSummary": Fields(rebuilt="average sd deciles pooled"),
    "Smoothing": Fields(kept="method penalty"),
    "FeatureResult": Fields(
        kept="scores partners clipped_share evidence cycles",
        rebuilt="extrapolated shape contrast subgroups clusters ale other_scale",
    ),
    "Scores": Fields(
        kept="cice_spread derivative_sd_area score score_low score_high supported_spread "
        "extrapolated_share importance average_importance missing_spread spread_through_missing "
        "importance_with_missing",
        extremes="beyond_move beyond_spread wild_spread",
    ),
    "Cycle": Fields(kept="period mean ends"),
    "Partner": Fields(kept="name share"),
    "Group": Fields(
        kept="count", text="rule", rebuilt="mean shape members other_mean extrapolated"
    ),
    "Ale": Fields(kept="disagrees", rebuilt="values widest_gap_at"),
    "Pair": Fields(
        kept="strength h2 row_strength evidence",
        rebuilt="feature partner dependence interaction counts",
    ),
    "PairEstimate": Fields(kept="feature partner strength source"),
    "Lineup": Fields(
        kept="answer p_value plot named_in_advance learner fitted_rows null_draws null_scale "
        "lightened events groups",
        rows="colour",
        text="stand_in_reason",
        extremes="noise",
        rebuilt="axis panels pooled",
    ),
    # What the data says
    "Evidence": Fields(
        kept="verdict p_value borne_out borne_out_high gain gain_low gain_high rows determined_by",
        text="undecided_reason",
    ),
    "Testing": Fields(
        kept="basis rows refits lightened refit_rows refit_mean_distance refit_distances "
        "usable_rows groups_were_seen",
        text="untested_reason",
    ),
    "Alarm": Fields(kept="kind feature", text="text"),
    "Dependence": Fields(kept="kind groups features in_unread_column"),
    "FitBasis": Fields(kept="rows held_out", text="unmeasured_reason"),
    "Observed": Fields(rebuilt="positions labels means"),
    "Means": Fields(kept="rows predicted observed low high"),
    "Segment": Fields(kept="name levels proxies", rows="codes", rebuilt="pooled_levels"),
    "SegmentResult": Fields(
        kept="means past_threshold breaches loss loss_name impact_ratio reference_level",
        rebuilt="pooled",
    ),
    "Estimates": Fields(kept="value low high"),
    "Missed": Fields(
        kept="misses rows features link loss measure detectable overall", text="untested_reason"
    ),
    "Miss": Fields(
        kept="sides rows observed expected p_value loss_saved effect effect_low effect_high bands "
        "means of_prediction"
    ),
    "Bands": Fields(kept="labels are_ranges has_missing inside"),
    # Its bounds are round numbers within a twelfth of the rows, and its levels are common.
    "Side": Fields(kept="name low high levels or_missing", text="text"),
    # Advice
    "Learner": Fields(
        kept="kind value_forms columns takes_names falling_output groups pairs_only contradicted "
        "kept_pairs"
    ),
    "BoosterColumn": Fields(kept="features group_position trend sign"),
    # Rules
    "CheckResult": Fields(
        kept="rule subject status output feature partner basis rows",
        rows="row worst record",
        text="detail",
    ),
    "Measurement": Fields(
        kept="rule names basis row_count value_count unit tolerance breach near_breach moved_too",
        text="obstacle",
        extremes="largest",
    ),
    "Breach": Fields(
        kept="count share rows_there count_there partner",
        rows="by_segment worst row record",
        text="where",
        extremes="size",
    ),
    "BlankFlips": Fields(kept="feature above down below up"),
    # Comparing
    "Outcomes": Fields(
        kept="labels summary loss threshold held_out unpredicted moves_from",
        rows="rows",
    ),
    "OutcomeSummary": Fields(kept="row_count mean sd share_above losses"),
    "Losses": Fields(kept="name by_block block_shares constant target_hash"),
    "LossRecord": Fields(kept="kind parameters"),
    "RowMoves": Fields(kept="typical flipped_up flipped_down"),
    "Differences": Fields(
        kept="against moves outcomes effect_changes curve_changes prediction_change groups "
        "searched_rows isolated_rows misses rows_change"
    ),
    "Moves": Fields(
        kept="label mean sd rows loss decisions effects spreads departures pairs mean_p_value "
        "effect_p_values allowances offsets"
    ),
    "PairMove": Fields(kept="feature partner size p_value"),
    "OutcomeChange": Fields(
        kept="row_count means sds typical_move loss decisions aucs rank_correlation"
    ),
    "LossChange": Fields(kept="name values interval constant held_out"),
    "DecisionChange": Fields(kept="threshold shares_above flipped_up flipped_down old_threshold"),
    "AffectedGroup": Fields(kept="row_count share means size rest", text="where"),
    "MissChange": Fields(kept="feature partner row_count mended", text="where"),
    "RowsChange": Fields(kept="same_model comparable drifts chief_feature by_rows by_model"),
    "Drift": Fields(kept="feature distance mean_move"),
}


def treatments(kind: type) -> dict[str, str]:
    """For each listed field of a class, its base classes' too, the list that it is in."""
    found: dict[str, str] = {}
    for owner in kind.__mro__:
        for treatment, names in FIELDS.get(owner.__name__, Fields())._asdict().items():
            found |= dict.fromkeys(names.split(), treatment)
    return found
