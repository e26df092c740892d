# What `api` and `cli` use. Each name is imported on first use.
from . import replication_report as replication_report
from .check_text import print_check as print_check
from .comparison_export import ComparisonExporter as ComparisonExporter
from .comparison_report import write_comparison_report as write_comparison_report
from .comparison_tables import format_ranking_table as format_ranking_table
from .comparison_text import describe_comparison as describe_comparison
from .figure_files import save_figure as save_figure
from .figure_files import validate_figure_format as validate_figure_format
from .filter_report import write_filter_report as write_filter_report
from .filter_text import describe_filter_comparison as describe_filter_comparison
from .fit_report import write_fit_report as write_fit_report
from .fit_text import print_fit as print_fit
from .formatting import format_count as format_count
from .recovery_report import write_recovery_report as write_recovery_report
from .recovery_text import describe_recovery as describe_recovery
from .recovery_text import format_recovery_tables as format_recovery_tables
from .terminal import print_table as print_table
