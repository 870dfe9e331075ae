// Grafana's types, as JSON can fit them: an enum becomes the texts or numbers that it stands for.
import type { Dashboard, GraphFieldConfig } from "@grafana/schema";
import type { Options as Heatmap } from "@grafana/schema/dist/esm/raw/composable/heatmap/panelcfg/x/HeatmapPanelCfg_types.gen";
import type { Options as Stat } from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type { Options as Table } from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type { Options as TimeSeries } from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

type Json<T> = T extends string ? `${T}` : T extends number ? number : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

export type DashboardJson = Json<Dashboard>;
export type Custom = Json<GraphFieldConfig>;
/** Grafana fills in the options that are left out. */
export type Options = { [Kind in keyof Panels]: Partial<Json<Panels[Kind]>> };
type Panels = { heatmap: Heatmap; stat: Stat; table: Table; timeseries: TimeSeries };
