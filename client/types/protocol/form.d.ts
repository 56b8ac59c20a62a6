/** Rows that can be read and changed, as plain data. After a row's command, a face shows the form that `reload` gives. */
export interface Form {
    title: string;
    tabs: FormTab[];
    reload: string;
}
export interface FormTab {
    name: string;
    rows: FormRow[];
}
export interface FormRow {
    label: string;
    /** Left out when it is not set. */
    value?: string;
    /** Stands where there is no value, such as "default". */
    placeholder?: string;
    help?: string;
    /** Why it cannot be used, and what to do instead. Such a row is greyed and its command is not run. */
    disabled?: string;
    /** Such as `/modelcfg topK`. The new value follows after a space; with none, the row is unset. */
    command?: string;
    /** Values to choose from. */
    choices?: FormChoice[];
    /** Describes a value that can be typed. A row with a command, but neither this nor choices, is a button. */
    expects?: string;
}
export interface FormChoice {
    label: string;
    value: string;
    detail?: string;
    disabled?: string;
}
